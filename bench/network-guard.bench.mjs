import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createBenchgate } from "../dist/index.js";
import { compare, race } from "./measure.mjs";
import { writeNoOpTask } from "./no-op-task.mjs";

const TRIALS = 10;
const ROUNDS = 5;
/** On docker, the guard is a second container. On local, every sandbox has its network through benchgate anyway. */
const AT_MOST = { docker: 1.3, local: 1.1 };

export default async function networkGuard() {
  const { BENCHGATE_TEST_IMAGE: image, DOCKER_HOST, PATH } = process.env;
  const dir = mkdtempSync(join(tmpdir(), "benchgate-bench-"));

  function jobs(sandbox, networkGuard) {
    const cwd = join(dir, `${sandbox}-${networkGuard}`);
    const path = writeNoOpTask(join(cwd, "no-op"), image, {
      "task.toml": `[environment]\ndocker_image = "${image}"\n`,
      "../benchgate.yaml": `networkGuard: "${networkGuard}"\n`,
    });
    const benchgate = createBenchgate({ cwd, home: "home", env: { DOCKER_HOST, PATH } });
    return async () => {
      const { trials } = await benchgate.run({ path, sandbox, attempts: TRIALS, concurrency: 1 });
      const wrong = trials.find((trial) => trial.reward !== 1);
      if (wrong) throw new Error(`A trial did not score 1: ${JSON.stringify(wrong)}`);
    };
  }

  try {
    const met = [];
    for (const [sandbox, atMost] of Object.entries(AT_MOST)) {
      const times = await race({ guarded: jobs(sandbox, "always"), unguarded: jobs(sandbox, "off") }, ROUNDS);
      const perTrial = Object.entries(times).map(([name, each]) => [name, each.map((ms) => ms / TRIALS)]);
      met.push(
        compare(`A no-op trial with a public network on ${sandbox}`, Object.fromEntries(perTrial), {
          atMost,
        }),
      );
    }
    return met.every(Boolean);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
