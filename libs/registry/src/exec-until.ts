import type { ExecRequest, ExecResult, Sandbox } from "./interfaces/sandbox.js";

const MOST_BYTES = 1024 * 1024;

/**
 * Gives a command's output as soon as it is `whole`, or else when the command ends. An engine may take longer
 * to report the end of a short command than to run it. The command has to end by itself once it has said all.
 */
export function execUntil(
  sandbox: Sandbox,
  request: Omit<ExecRequest, "onOutput">,
  whole: RegExp,
): Promise<Pick<ExecResult, "stdout" | "stderr">> {
  return new Promise((resolve, reject) => {
    let bytes = Buffer.alloc(0);
    const onOutput: ExecRequest["onOutput"] = (chunk, stream) => {
      if (stream !== "stdout" || bytes.length > MOST_BYTES) return;
      bytes = Buffer.concat([bytes, chunk]);
      const stdout = bytes.toString();
      if (whole.test(stdout)) resolve({ stdout, stderr: "" });
    };
    sandbox.exec({ ...request, onOutput }).then(resolve, reject);
  });
}
