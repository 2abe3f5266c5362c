import type { PruneOptions, PruneOutput } from "@benchgate/platform";
import type { CliCommand } from "../flags/command.js";

export function addPrune(program: CliCommand): CliCommand {
  return program
    .command("prune")
    .description("free disk: remove dead runs' sandboxes, and old images, downloads and gate results")
    .option("--older-than <age>", "remove what has not been used for 12h, 2w or the like (default: 30d)")
    .option(
      "--max-size <size>",
      "remove the least recently used until the rest fits in 500M, 20G or the like",
    )
    .option("--dry-run", "only list what would go")
    .examples("benchgate prune", "benchgate prune --max-size 20G --dry-run")
    .performs(async ({ libraries, benchgate, common }, flags: PruneOptions) => {
      const document = await benchgate.prune({ ...flags, ...common });
      return { document, text: libraries.printable(textOf(document)), exitCode: 0 };
    });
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
