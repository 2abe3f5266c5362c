import type { CliCommand } from "../flags/command.js";

export function addTrust(program: CliCommand): CliCommand {
  return program
    .command("trust")
    .description("accept a configuration's plugins and risky settings as they now are")
    .argument("[path]", "a folder, a configuration or a job file (default: the current folder)")
    .examples("benchgate trust", "benchgate trust job.yaml")
    .performs(async ({ libraries, benchgate, common }, path: string | undefined) => {
      const document = await benchgate.trust({ path, ...common });
      const { file, trusted } = document;
      const lines =
        trusted.length === 0
          ? [file === null ? "There is no benchgate.yaml to trust." : `Nothing in ${file} needs trust.`]
          : [
              `Trusted in ${file}, until they change:`,
              ...trusted.flatMap(({ name, files }) => [`  ${name}`, ...files.map((each) => `    ${each}`)]),
            ];
      return { document, text: `${libraries.printable(lines.join("\n"))}\n`, exitCode: 0 };
    });
}
