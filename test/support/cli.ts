import { spawn } from "node:child_process";
import { join } from "node:path";
import { inject, onTestFinished } from "vitest";
import { tempFolder } from "./files.js";
import { engine, namespaces } from "./needs.js";

export const projectRoot = join(import.meta.dirname, "../..");

/** A file of the build that `global-build.ts` makes of the present source, so that no test runs a stale one. */
export function built(entry = "cli.js") {
  return join(inject("dist"), entry);
}

/** Each sandbox provider, with what its suites need. */
export const providers = [
  { sandbox: "docker", needs: [engine] },
  { sandbox: "local", needs: [namespaces] },
];

/** A user at a shell, with a folder and a `BENCHGATE_HOME` of their own. */
export function user(env: Record<string, string | undefined> = {}) {
  const cwd = tempFolder();
  const home = tempFolder();

  function start(...args: string[]) {
    const child = spawn(process.execPath, [built(), ...args], {
      cwd,
      env: { ...process.env, BENCHGATE_HOME: home, ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    }
    const ended = new Promise<typeof output & { code: number | null }>((resolve) => {
      child.on("close", (code) => resolve({ ...output, code }));
    });
    onTestFinished(async () => {
      child.kill("SIGTERM");
      await ended;
    });
    return { child, output, ended };
  }

  const run = (...args: string[]) => start(...args).ended;

  /** Runs with `--json`, and adds the parsed document. */
  async function json(...args: string[]) {
    const result = await run(...args, "--json");
    if (!result.stdout) throw new Error(`No JSON, and exit code ${result.code}: ${result.stderr}`);
    return { ...result, document: JSON.parse(result.stdout) };
  }

  return { cwd, home, start, run, json };
}
