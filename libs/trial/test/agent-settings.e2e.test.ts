import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createBenchgate } from "@benchgate/platform";
import { expect, it, onTestFinished, vi } from "vitest";
import { rewardIf } from "#test/audit-tasks";
import { taskFiles } from "#test/files";
import { describeWith, engine } from "#test/needs";
import { withRelay } from "#test/relay-agent";
import { InProcessExecutor } from "../src/executor.js";

/** Gives every trial these settings of its agent, as a job file would. */
function setForAgents(agent) {
  const { run } = InProcessExecutor.prototype;
  const spy = vi.spyOn(InProcessExecutor.prototype, "run").mockImplementation(function (spec, control) {
    return run.call(this, { ...spec, agent }, control);
  });
  onTestFinished(() => spy.mockRestore());
}

const request = { path: "task", agent: "relay", sandbox: "docker", retries: 0 };

describeWith([engine], "an agent's settings", () => {
  it("set variables for the agent alone, less its model's key, and secrets are redacted", async () => {
    setForAgents({
      env: {
        A: "plain",
        B_TOKEN: "${OF_HOST}",
        C: "${UNSET:-else}",
        ANTHROPIC_API_KEY: "${ANTHROPIC_API_KEY}",
      },
    });
    const files = taskFiles(
      { "tests/test.sh": rewardIf('[ -z "$A" ] && grep -q value-of-the-host /logs/agent/env') },
      "task",
    );
    const command = 'echo "$A $B_TOKEN $C ${ANTHROPIC_API_KEY:-none}" > /logs/agent/env';
    const { benchgate } = await withRelay(files, () => command, { OF_HOST: "value-of-the-host" });
    const { jobDir, trials } = await benchgate.run(request);
    expect(trials[0]).toMatchObject({ error: null, reward: 1 });
    expect(readFileSync(join(jobDir, trials[0].name, "agent/env"), "utf8")).toBe(
      "plain redacted:OF_HOST else none\n",
    );
  });

  it("name a missing variable before a sandbox starts", async () => {
    setForAgents({ env: { A: "${UNSET}" } });
    const { benchgate } = await withRelay(taskFiles({}, "task"), () => "true");
    const [{ error, phases }] = (await benchgate.run(request)).trials;
    expect([error.kind, error.owner, phases]).toEqual(["variable-missing", "usage", []]);
    expect(error.message).toMatch(/agent needs the variable UNSET.*job file/);
  });

  it("limit the time for setting up", async () => {
    setForAgents({ setUpTimeoutSec: 0.2 });
    const { options } = await withRelay(taskFiles({}, "task"), () => "true");
    const setUp = ({ sandbox }) => sandbox.exec({ command: ["sleep", "600"] });
    const agents = [
      {
        name: "slow",
        description: "Never gets ready",
        create: () => ({ version: "1", setUp, run: vi.fn() }),
      },
    ];
    const benchgate = createBenchgate({ ...options, plugins: [{ name: "slow", apiVersion: 1, agents }] });
    const [{ error }] = (await benchgate.run({ ...request, agent: "slow" })).trials;
    expect(error).toMatchObject({ kind: "agent-setup-timeout", message: expect.stringContaining("0.2 s") });
  });
});
