import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Docker from "dockerode";
import { expect, it, vi } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, engine, long } from "#test/needs";
import { withRelay } from "#test/relay-agent";
import { stepTask } from "#test/step-tasks";

const BORN = 'cut -d" " -f22 /proc/1/stat';
const SOLVE = `echo 42 > answer.txt; ${BORN} > born; echo said > /logs/agent/log`;
/** It hangs in the sandbox in which the agent worked, having written a reward that must not count. */
const TEST = rewardIf(
  `if [ "$(${BORN})" = "$(cat born)" ]; then echo '{"reward": 0}' > /logs/verifier/reward.json; touch hangs; sleep 600; fi; grep -q 42 answer.txt`,
);

const KILL = {
  docker: (id) => new Docker().getContainer(id).kill(),
  local(id, home) {
    const file = execFileSync("find", [home, "-maxdepth", "6", "-path", `*/${id}/init.json`], {
      encoding: "utf8",
    });
    process.kill(JSON.parse(readFileSync(file.trim(), "utf8")).pid, "SIGKILL");
  },
};

/** Kills the agent's first sandbox once its tests hang. */
async function killedWhileVerifying(files, reply, sandbox = "docker") {
  const { benchgate, model, sandboxes, home } = await withRelay(files, reply);
  const running = benchgate.run({ path: "task", agent: "relay", sandbox, retries: 1 });
  await vi.waitFor(() => expect(sandboxes).not.toEqual([]), { timeout: 120_000 });
  const look = {
    source: "/app/hangs",
    target: join(tempFolder(), "hangs"),
    maxFileBytes: 1,
    maxTotalBytes: 1,
    maxFiles: 1,
    oversize: "skip",
  };
  await vi.waitFor(async () => expect((await sandboxes[0].download(look)).found).toBe("file"), {
    timeout: 120_000,
    interval: 200,
  });
  await KILL[sandbox](sandboxes[0].id, home);
  const { jobDir, trials } = await running;
  const read = (name) => readFileSync(join(jobDir, trials[0].name, name), "utf8");
  return {
    ...trials[0],
    kinds: trials[0].warnings.map(({ kind }) => kind),
    calls: model.requests.length,
    read,
  };
}

const files = taskFiles({ "tests/test.sh": TEST }, "task");

for (const { sandbox, needs } of providers) {
  describeWith(needs, `a sandbox on ${sandbox} that is killed while verifying`, () => {
    it("gives way to its snapshot, with no second call of the model", async () => {
      const result = await killedWhileVerifying(files, () => SOLVE, sandbox);
      expect(result).toMatchObject({ error: null, reward: 1, calls: 1, usage: { requests: 1 } });
      expect(result.kinds).toContain("verified-again");
      expect(result.read("agent/log")).toBe("said\n");
    });

    it.runIf(long || sandbox === "local")(
      "has the whole trial run again if the agent left a process",
      async () => {
        const replies = [`${SOLVE}; sleep 600 >/dev/null 2>&1 &`, "echo 42 > answer.txt"];
        const result = await killedWhileVerifying(files, () => replies.shift(), sandbox);
        expect(result).toMatchObject({ error: null, reward: 1, calls: 2 });
        expect(result.kinds).not.toContain("verified-again");
      },
    );
  });
}

describeWith([engine], "verifying again", () => {
  it("lets later steps go on from the snapshot, with the channel's own processes no hindrance", async () => {
    const steps = {
      a: { "tests/test.sh": TEST },
      b: { "tests/test.sh": rewardIf("[ -e answer.txt -a -e second -a ! -e hangs ]") },
    };
    const task = stepTask(steps, { toml: 'agent.network_mode = "no-network"' }, "task");
    const result = await killedWhileVerifying(task, (told) =>
      told.includes("Do a") ? SOLVE : "touch second",
    );
    expect(result).toMatchObject({ error: null, reward: 1, calls: 2, steps: [{ reward: 1 }, { reward: 1 }] });
    expect(result.kinds).toContain("verified-again");
  });

  it.runIf(long).each(["echo 127.0.0.1 db >> /etc/hosts", "touch /dev/shm/kept"])(
    "is not done after %s",
    async (change) => {
      const replies = [`${SOLVE}; ${change}`, "echo 42 > answer.txt"];
      expect(await killedWhileVerifying(files, () => replies.shift())).toMatchObject({ reward: 1, calls: 2 });
    },
  );

  it("needs only the artifacts for a separate verifier, whatever still runs", async () => {
    const toml = 'artifacts = ["/app/answer.txt"]\nverifier.environment_mode = "separate"';
    const { options, model } = await withRelay(
      { ...taskFiles({ "task.toml": toml }, "task"), "benchgate.yaml": "verifier: loses-one" },
      () => `${SOLVE}; sleep 600 >/dev/null 2>&1 &`,
    );
    const seen = [];
    async function verify({ sandbox }) {
      if (seen.push(sandbox.id) === 1) await KILL.docker(sandbox.id);
      const reward = Number((await sandbox.exec({ command: ["cat", "answer.txt"] })).stdout === "42\n");
      return { reward, rewards: { reward }, tests: null, failedTests: [], logTail: "", warnings: [] };
    }
    const verifiers = [
      { name: "loses-one", description: "Its first sandbox dies", create: () => ({ verify }) },
    ];
    const plugins = [...options.plugins, { name: "loses-one", apiVersion: 1, verifiers }];
    const { trials } = await createBenchgate({ ...options, plugins }).run({
      path: "task",
      agent: "relay",
      sandbox: "docker",
      retries: 1,
    });
    expect([trials[0].reward, model.requests.length, new Set(seen).size]).toEqual([1, 1, 2]);
  });
});
