import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith } from "#test/needs";

const SANDBOXES = {
  "the agent's": ({ sandbox }) => sandbox,
  "a new one": ({ sandboxes }) => sandboxes.start(),
  "a new one with its own network": ({ sandboxes }) => sandboxes.start({ network: { mode: "no-network" } }),
};

for (const { sandbox, needs } of providers) {
  describeWith(needs, `a command that is no list of strings, on ${sandbox}`, () => {
    async function errorOf(agent, verify) {
      const plugin = {
        name: "acme",
        apiVersion: 1,
        agents: [{ name: "mine", description: "", create: () => ({ version: "1", run: agent }) }],
        verifiers: [{ name: "mine", description: "", create: () => ({ verify }) }],
      };
      const cwd = tempFolder({ ...taskFiles({}, "task"), "benchgate.yaml": "verifier: mine" });
      const run = createBenchgate({ cwd, plugins: [plugin] }).run({
        path: "task",
        agent: "mine",
        sandbox,
        retries: 0,
      });
      return (await run).trials[0].error;
    }
    const refused = { kind: "plugin-failed", message: expect.stringContaining("as a list") };
    const idle = async () => ({ marks: [] });

    it.each(Object.entries(SANDBOXES))("is a verifier's error in %s", async (_name, choose) => {
      const verify = async (context) => {
        const { exitCode } = await (await choose(context)).exec({ command: "true" });
        return { reward: Number(exitCode === 0) };
      };
      expect(await errorOf(idle, verify)).toMatchObject(refused);
    });

    it("is an agent's error too", async () => {
      const agent = ({ sandbox }) => sandbox.exec({ command: ["echo", undefined] }).then(idle);
      expect(await errorOf(agent, async () => ({ reward: 0 }))).toMatchObject(refused);
    });
  });
}
