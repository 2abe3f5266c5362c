import type { CliCommand } from "../flags/command.js";
import type { InitOptions, InitOutput } from "../init/write.js";
import type { Ending, Invocation } from "../process/perform.js";

export function addInit(program: CliCommand): CliCommand {
  const options = (): InitOptions => ({ ...init.opts(), cwd: process.cwd() });
  const init: CliCommand = program
    .command("init")
    .description("write benchgate.yaml and the GitHub workflow, a new task, or a new plugin")
    .option("--action <owner/benchgate@ref>", "where the workflow finds the Action (default: a placeholder)")
    .option("--force", "overwrite files that exist")
    .examples(
      "benchgate init --action my-org/benchgate@main",
      "benchgate init task my-task",
      "benchgate init plugin agent my-agent",
    )
    .performs(async (invocation) => ending(await invocation.libraries.initRepository(options()), invocation));
  init
    .command("task")
    .description("write a task that passes the gate")
    .argument("<name>", "its folder, under the folder of tasks")
    .configureHelp({ showGlobalOptions: true })
    .performs(async (invocation, name: string) =>
      ending(await invocation.libraries.initTask({ ...options(), name }), invocation),
    );
  init
    .command("plugin")
    .description("write a plugin in TypeScript, with a test that passes")
    .argument("<kind>", "agent, cli-agent, adapter, sandbox, verifier, check or stage")
    .argument("<name>", "its name, and its folder under plugins")
    .configureHelp({ showGlobalOptions: true })
    .performs(async (invocation, kind: string, name: string) =>
      ending(await invocation.libraries.initPlugin({ ...options(), kind, name }), invocation),
    );
  return init;
}

function ending(document: InitOutput, { libraries, terminal }: Invocation): Ending {
  const { files, secrets, notices } = document;
  const fileRows = files.map(({ status, path }) => [status, path]);
  const secretRows = secrets.map(({ name, purpose }) => [`  ${name}`, purpose]);
  const heading = "Set the repository's secrets, for a deploy server or for the runner:";
  const ofSecrets = secrets.length > 0 ? [heading, ...libraries.table(secretRows, terminal)] : [];
  const blocks = [libraries.table(fileRows, terminal), ofSecrets, notices];
  const text = blocks.flatMap((lines) => (lines.length > 0 ? [`${lines.join("\n")}\n`] : [])).join("\n");
  return { document, text, exitCode: 0 };
}
