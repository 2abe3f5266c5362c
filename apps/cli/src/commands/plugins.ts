import type { CliCommand } from "../flags/command.js";

export function addPlugins(program: CliCommand): CliCommand {
  return program
    .command("plugins")
    .description("list the agents, adapters, sandbox providers, verifiers, checks and stages that are loaded")
    .configOption()
    .examples("benchgate plugins --plugin ./my-agent.ts")
    .performs(async ({ libraries, benchgate, common, terminal }) => {
      const document = await benchgate.plugins(common);
      const rows = document.entries.map(({ kind, name, aliases, plugin, description }) => {
        return [kind, [name, ...aliases].join(", "), plugin, description];
      });
      const lines = libraries.table([["kind", "name", "plugin", "description"], ...rows], terminal);
      return { document, text: `${lines.join("\n")}\n`, exitCode: 0 };
    });
}
