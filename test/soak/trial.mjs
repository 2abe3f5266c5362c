// One trial of the sweep, with its own home, model, mirror and way to the engine.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { startEngineProxy } from "./engine-proxy.mjs";
import { startUpstream } from "./upstream.mjs";

/** An address of the sweep's own network namespace. */
export const MIRROR = "10.77.0.1";
export const SOLVE = "echo 'print(42)' > /app/answer.py";
const GRADE =
  '[ "$(python3 /app/answer.py | head -c 100)" = 42 ] && r=1 || r=0; echo $r > /logs/verifier/reward.txt';

function taskFiles({ separate, agentSec = 120, verifierSec = 120, beforeTests }, mirrorUrl) {
  const network = beforeTests ? `"allowlist"\nallowed_hosts = ["${MIRROR}"]` : '"no-network"';
  return {
    "benchgate.yaml": JSON.stringify({
      images: {
        base: {
          image: process.env.BENCHGATE_TEST_IMAGE,
          root: join(process.env.BENCHGATE_TEST_ROOTS, "debian"),
        },
      },
      privateHosts: [MIRROR],
      capacity: { minFreeDiskMb: 8 },
    }),
    "task/task.toml": `artifacts = ["/app"]
[agent]
timeout_sec = ${agentSec}
[verifier]
timeout_sec = ${verifierSec}
environment_mode = "${separate ? "separate" : "shared"}"
[environment]
network_mode = ${network}`,
    "task/instruction.md": "Write /app/answer.py, which prints 42.\n",
    "task/environment/Dockerfile": "FROM base\nWORKDIR /app\n",
    "task/solution/solve.sh": `#!/bin/bash\n${SOLVE}\n`,
    "task/tests/test.sh": `#!/bin/bash\n${beforeTests?.(mirrorUrl) ?? ""}\n${GRADE}\n`,
  };
}

/** The model's answer: one shell command, as `finance-zero` or Claude Code takes it. */
function replyOf({ command = SOLVE, agent }, { turns, tools }) {
  if (agent !== "claude-code")
    return {
      text: `\`\`\`python\nimport os\nos.execv("/bin/bash", ["bash", "-c", ${JSON.stringify(command)}])\n\`\`\``,
    };
  const isDone = !tools.includes("Bash") || turns.some(({ toolResults }) => toolResults.length > 0);
  return isDone ? { text: "Done." } : { toolCalls: [{ name: "Bash", input: { command } }] };
}

/** `plan.inject` gets the trial's surroundings, and calls `injected` when its fault has struck. */
export async function runCase(plan, { createBenchgate, startScriptedModel }) {
  const cwd = mkdtempSync(join(tmpdir(), "benchgate-soak-"));
  const disk = join(cwd, "disk");
  mkdirSync(disk);
  // The engine cannot see this namespace's mounts, and has to see the sockets in a docker run's home.
  const home = plan.smallDisk && plan.sandbox === "local" ? join(disk, "home") : join(cwd, "home");
  if (plan.smallDisk) execFileSync("mount", ["-t", "tmpfs", "-o", "size=48m", "tmpfs", disk]);
  mkdirSync(home);
  symlinkSync(process.env.BENCHGATE_TEST_DOWNLOADS, join(home, "downloads"));

  let injected = plan.side === "agent";
  const hooks = {
    onQueued() {},
    onRetry() {},
    onPhase() {},
    onModelCall() {},
    onEngineCall() {},
    onConnection() {},
  };
  const engine = await startEngineProxy(join(cwd, "engine.sock"), (call) => hooks.onEngineCall(call));
  const model = await startScriptedModel({
    script: (request) => hooks.onModelCall() ?? replyOf(plan, request),
  });
  const upstream = await startUpstream(model.url, () => hooks.onConnection());
  const mirror = createServer((_request, response) => response.end("ok"));
  // A port of its own: a free one could be that of another case's mirror, which has to stay down.
  const port = 10_000 + (plan.number % 20_000);
  await once(mirror.listen(port, MIRROR), "listening");
  for (const [name, content] of Object.entries(taskFiles(plan, `http://${MIRROR}:${port}/`))) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  const ended = new AbortController();
  const surroundings = { hooks, engine, mirror, port, disk, home, ended: ended.signal };
  plan.inject?.({ ...surroundings, injected: () => void (injected = true) });

  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    DOCKER_HOST: engine.address,
    ...upstream.inPlaceIn(model.env),
  };
  try {
    const { trials } = await createBenchgate({ cwd, home, env }).run({
      path: "task",
      agent: plan.agent ?? "finance-zero",
      sandbox: plan.sandbox,
      retries: plan.retries,
      jobsDir: disk,
      jobName: "job",
      onEvent(event) {
        if (event.type === "trials-queued") hooks.onQueued();
        if (event.type === "trial-phase") hooks.onPhase(event.phase);
        if (event.type === "notice" && event.message.includes(" again: ")) hooks.onRetry();
      },
    });
    return { trial: trials[0], injected };
  } catch (error) {
    // A job that could not start or be written has no score either.
    const failure = { owner: error.owner, kind: error.kind, message: error.message };
    return { trial: { status: "error", reward: null, error: failure, marks: [], warnings: [] }, injected };
  } finally {
    ended.abort();
    mirror.close();
    upstream.close();
    await Promise.allSettled([model.close(), engine.close()]);
    if (plan.smallDisk) execFileSync("umount", ["--lazy", disk]);
    // Node cannot remove a tree that is deeper than the longest path.
    execFileSync("rm", ["-rf", cwd]);
  }
}
