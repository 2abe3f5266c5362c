import type { PruneOptions, PruneOutput } from "@benchgate/platform";
import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import { perform, type CommonFlags } from "../process/perform.js";

export function addPrune(program: Command): Command {
  return program
    .command("prune")
    .description("free disk: remove dead runs' sandboxes, and old images, downloads and gate results")
    .option("--older-than <age>", "remove what has not been used for 12h, 2w or the like (default: 30d)")
    .option(
      "--max-size <size>",
      "remove the least recently used until the rest fits in 500M, 20G or the like",
    )
    .option("--dry-run", "only list what would go")
    .addHelpText("after", examples("benchgate prune", "benchgate prune --max-size 20G --dry-run"))
    .action((flags: CommonFlags & PruneOptions) =>
      perform(flags, async ({ libraries, benchgate, common }) => {
        const { olderThan, maxSize, dryRun } = flags;
        const document = await benchgate.prune({ olderThan, maxSize, dryRun, ...common });
        return { document, text: libraries.printable(textOf(document)), exitCode: 0 };
      }),
    );
}

function textOf({ dryRun, removed, freedBytes, keptBytes, notices }: PruneOutput): string {
  const size = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`;
  const lines = [
    ...removed.map(
      ({ kind, name, bytes, usedAt }) =>
        `${size(bytes).padStart(11)}  ${usedAt.slice(0, 10)}  ${kind} ${name}`,
    ),
    ...notices,
    `${dryRun ? "Would free" : "Freed"} ${size(freedBytes)}, leaving ${size(keptBytes)}.`,
  ];
  return `${lines.join("\n")}\n`;
}
