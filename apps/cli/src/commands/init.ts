import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import type { InitOutput } from "../init/write.js";
import { perform, type CommonFlags, type Ending, type Invocation } from "../process/perform.js";

interface InitFlags extends CommonFlags {
  action?: string;
  force?: boolean;
}

export function addInit(program: Command): Command {
  const init = program
    .command("init")
    .description("write benchgate.yaml and the GitHub workflow, a new task, or a new plugin")
    .option("--action <owner/benchgate@ref>", "where the workflow finds the Action (default: a placeholder)")
    .option("--force", "overwrite files that exist")
    .addHelpText(
      "after",
      examples(
        "benchgate init --action my-org/benchgate@main",
        "benchgate init task my-task",
        "benchgate init plugin agent my-agent",
      ),
    )
    .action((flags: InitFlags) =>
      perform(flags, async (invocation) =>
        ending(await invocation.libraries.initRepository({ ...flags, cwd: process.cwd() }), invocation),
      ),
    );
  init
    .command("task")
    .description("write a task that passes the gate")
    .argument("<name>", "its folder, under the folder of tasks")
    .configureHelp({ showGlobalOptions: true })
    .action((name: string) => {
      const flags = init.opts<InitFlags>();
      return perform(flags, async (invocation) =>
        ending(await invocation.libraries.initTask({ ...flags, name, cwd: process.cwd() }), invocation),
      );
    });
  init
    .command("plugin")
    .description("write a plugin in TypeScript, with a test that passes")
    .argument("<kind>", "agent, cli-agent, adapter, sandbox, verifier, check or stage")
    .argument("<name>", "its name, and its folder under plugins")
    .configureHelp({ showGlobalOptions: true })
    .action((kind: string, name: string) => {
      const flags = init.opts<InitFlags>();
      return perform(flags, async (invocation) =>
        ending(
          await invocation.libraries.initPlugin({ ...flags, kind, name, cwd: process.cwd() }),
          invocation,
        ),
      );
    });
  return init;
}

function ending(document: InitOutput, { libraries, terminal }: Invocation): Ending {
  const { files, secrets, notices } = document;
  const secretRows = secrets.map(({ name, purpose }) => [`  ${name}`, purpose]);
  const blocks = [
    libraries.table(
      files.map(({ status, path }) => [status, path]),
      terminal,
    ),
    secrets.length > 0
      ? [
          "Set the repository's secrets, for a deploy server or for the runner:",
          ...libraries.table(secretRows, terminal),
        ]
      : [],
    notices,
  ];
  const text = blocks.flatMap((lines) => (lines.length > 0 ? [`${lines.join("\n")}\n`] : [])).join("\n");
  return { document, text, exitCode: 0 };
}
