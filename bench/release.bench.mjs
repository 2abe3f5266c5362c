// No-op jobs under this build and under an earlier release's, whose built checkout BENCHGATE_BENCH_RELEASE names.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { compare, race } from "./measure.mjs";
import { writeNoOpTask } from "./no-op-task.mjs";

const TRIALS = { docker: 16, local: 100 };
const ROUNDS = 7;

export default async function release() {
  const { BENCHGATE_BENCH_RELEASE: earlier, BENCHGATE_TEST_IMAGE: image, DOCKER_HOST, PATH } = process.env;
  if (!earlier) {
    console.log("Not run: set BENCHGATE_BENCH_RELEASE to a built checkout of the release to compare with.\n");
    return true;
  }
  const cwd = mkdtempSync(join(tmpdir(), "benchgate-bench-"));
  const job = (checkout, path, sandbox) => {
    const env = { DOCKER_HOST, PATH, BENCHGATE_HOME: mkdtempSync(join(cwd, "home-")) };
    return async () => {
      const flags = ["-p", path, "-e", sandbox, "-k", TRIALS[sandbox], "-o", mkdtempSync(join(cwd, "jobs-"))];
      const args = [join(checkout, "dist/cli.js"), "run", ...flags, "--json"];
      const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env, maxBuffer: 2 ** 28 });
      const wrong = JSON.parse(stdout).trials.find(({ reward }) => reward !== 1);
      if (wrong) throw new Error(`A trial did not score 1: ${JSON.stringify(wrong)}`);
    };
  };
  try {
    let met = true;
    for (const sandbox of ["docker", "local"]) {
      for (const network of ["public", "no-network"]) {
        const toml = `[environment]\ndocker_image = "${image}"\nnetwork_mode = "${network}"\n`;
        const path = writeNoOpTask(join(cwd, network), image, { "task.toml": toml });
        const jobs = {
          "this build": job(join(import.meta.dirname, ".."), path, sandbox),
          "the release": job(earlier, path, sandbox),
        };
        const times = Object.entries(await race(jobs, ROUNDS));
        const perTrial = times.map(([name, each]) => [name, each.map((ms) => ms / TRIALS[sandbox])]);
        met =
          compare(`A no-op trial on ${sandbox}, ${network}`, Object.fromEntries(perTrial), {
            atMost: 1.05,
          }) && met;
      }
    }
    return met;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
