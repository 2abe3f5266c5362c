import type { GateOptions } from "@benchgate/platform";
import type { SshFlags } from "@benchgate/remote";
import { commaList, wholeNumber } from "../flags/arguments.js";
import type { CliCommand } from "../flags/command.js";
import type { CommonFlags, Ending, Invocation } from "../process/perform.js";
import { writeOutput } from "../process/write-output.js";

interface GateFlags extends CommonFlags, SshFlags, Omit<GateOptions, "ssh"> {
  cache: boolean;
  lockTimeout?: number;
  markdown?: string | true;
}

export function addGate(program: CliCommand): CliCommand {
  return program
    .command("gate")
    .description("test the tasks that a pull request changes, and give a verdict")
    .option("--repo <path-or-url>", "the repository, which is never changed (default: the current folder)")
    .option("--pr <n>", "the pull request", wholeNumber)
    .option("--sha <sha>", "with --pr: this commit of the pull request, even if its head has moved")
    .option("--head <ref>", "a ref of the repository, in place of a pull request")
    .option("--base <branch>", "the branch to compare with (default: the remote's default branch)")
    .option("--remote <name>", "the remote that has the pull request (default: upstream, else origin)")
    .option("--agents <a,b>", "agents to run after the oracle and nop, each name or name:model", commaList)
    .option("-k, --n-attempts <n>", "attempts of each paid agent at each task (default: 1)", wholeNumber)
    .option("--tasks <a,b>", "run the paid agents on these tasks alone", commaList)
    .option("--confirm", "run the paid agents even if more than five tasks changed")
    .sandboxOption()
    .concurrencyOption()
    .option("--config <file>", "use this benchgate.yaml in place of the base branch's")
    .option("--dry-run", "only list the changed tasks")
    .option("--no-cache", "run every trial, even if an earlier gate has its result")
    .option(
      "--lock-timeout <seconds>",
      "how long to wait for another gate's fetch (default: 600), or in a server's queue (default: 21600)",
      wholeNumber,
    )
    .option("--markdown [file]", "write the result as Markdown to the file, or in place of the table")
    .sshOptions("run the gate on a server, where --repo is the clone")
    .examples(
      "benchgate gate --pr 30",
      "benchgate gate --head my-branch --base main --markdown result.md",
      "benchgate gate --pr 30 --ssh deploy@bench-server --repo /srv/bench",
    )
    .performs(gate);
}

async function gate(
  { libraries, benchgate, common, terminal }: Invocation,
  flags: GateFlags,
): Promise<Ending> {
  const { lockTimeout: lockTimeoutSec, markdown } = flags;
  if (markdown === true && flags.json) {
    throw libraries.usageError("bad-argument", "--json takes standard output. Give --markdown a file.");
  }
  const server = await (await import("@benchgate/remote")).sshFromFlags(flags, process.env);
  const fresh = !flags.cache;
  const document = await benchgate.gate({ ...flags, ...server, lockTimeoutSec, fresh, ...common });
  const text =
    markdown === true ? libraries.gateToMarkdown(document) : libraries.gateToText(document, terminal);
  const unwritten =
    typeof markdown === "string"
      ? await writeOutput("--markdown", markdown, libraries.gateToMarkdown(document))
      : null;
  const failure = document.error ?? unwritten;
  return { document, text, exitCode: libraries.exitCodeOfGate(document), failure };
}
