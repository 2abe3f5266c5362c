import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import { perform, type CommonFlags } from "../process/perform.js";

export function addPlugins(program: Command): Command {
  return program
    .command("plugins")
    .description("list the agents, adapters, sandbox providers, verifiers, checks and stages that are loaded")
    .option("--config <file>", "use this benchgate.yaml in place of the repository's")
    .addHelpText("after", examples("benchgate plugins --plugin ./my-agent.ts"))
    .action((flags: CommonFlags) =>
      perform(flags, async ({ libraries, benchgate, common, terminal }) => {
        const document = await benchgate.plugins(common);
        const rows = document.entries.map(({ kind, name, aliases, plugin, description }) => {
          return [kind, [name, ...aliases].join(", "), plugin, description];
        });
        const lines = libraries.table([["kind", "name", "plugin", "description"], ...rows], terminal);
        return { document, text: `${lines.join("\n")}\n`, exitCode: 0 };
      }),
    );
}
