import type { SshFlags } from "@benchgate/remote";
import type { CliCommand } from "../flags/command.js";

interface DoctorFlags extends SshFlags {
  call?: string | true;
  image?: string;
}

const CHEAPEST_CALL = "claude-code:claude-haiku-4-5-20251001";

export function addDoctor(program: CliCommand): CliCommand {
  return program
    .command("doctor")
    .description("check git, the sandbox, the disk, the configuration and the credentials")
    .option("-e, --env <sandbox>", "the sandbox provider to check (default: the configuration's)")
    .option("--config <file>", "check this benchgate.yaml in place of the repository's")
    .option("--call [agent]", `make one real model call from a sandbox (default: ${CHEAPEST_CALL})`)
    .option("--image <name>", "the image for --call (default: debian:bookworm-slim)")
    .option("--repo <path-or-url>", "also check this repository, and that its remote answers")
    .sshOptions("check a server, as a non-interactive login sees it")
    .examples(
      "benchgate doctor",
      "benchgate doctor --call gemini-cli:gemini-3-flash-preview",
      "benchgate doctor --ssh deploy@bench-server --repo /srv/bench",
    )
    .performs(async ({ libraries, benchgate, common, terminal }, flags: DoctorFlags) => {
      const call = flags.call === true ? CHEAPEST_CALL : flags.call;
      const server = await (await import("@benchgate/remote")).sshFromFlags(flags, process.env);
      const document = await benchgate.doctor({ ...flags, ...server, call, ...common });
      const errors = document.diagnoses.filter(({ status }) => status === "error");
      const owner = errors.every(({ subject }) => subject === "configuration") ? "usage" : "infrastructure";
      const exitCode = document.ok ? 0 : libraries.exitCodes[owner];
      return { document, text: libraries.doctorToText(document, terminal), exitCode };
    });
}
