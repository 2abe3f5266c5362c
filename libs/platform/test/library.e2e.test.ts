import { isBenchgateError } from "@benchgate/task";
import { expect, it, onTestFinished, vi } from "vitest";
import { noAudit, taskFiles, tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";
import { createBenchgate } from "../src/library.js";

const instance = (more = {}) =>
  createBenchgate({ cwd: tempFolder(taskFiles({}, "t")), home: tempFolder(), ...more });

it.each([
  ["check", { paths: ["t"] }],
  ["run", { path: "t" }],
  ["convert", { adapter: "humaneval", list: true }],
  ["doctor", {}],
])("%s, aborted beforehand, rejects with an error that has a kind", async (method, options) => {
  const call = instance()[method];
  const error = await call({ ...options, signal: AbortSignal.abort() }).catch((thrown) => thrown);

  expect(isBenchgateError(error)).toBe(true);
  expect(JSON.parse(JSON.stringify(error))).toEqual({
    kind: "interrupted",
    owner: "infrastructure",
    message: "Interrupted before it finished.",
  });
});

describeWith([namespaces], "the library", () => {
  const fail = () => {
    throw new Error("mine");
  };
  it.each([
    ["throws", fail, 1],
    ["rejects", async () => fail(), 1],
    ["changes its event", (event) => Object.assign(event.trial ?? {}, { reward: 7, task: "other" }), 0],
  ])("gives the same result with a listener that %s", async (_, onEvent, warnings) => {
    const warn = vi.spyOn(process, "emitWarning").mockReturnValue();
    onTestFinished(() => warn.mockRestore());

    const { trials } = await instance().run({ path: "t", sandbox: "local", onEvent });

    expect(trials).toMatchObject([{ task: "t", status: "scored", reward: 1 }]);
    expect(warn.mock.calls.filter(([, type]) => type === "BenchgateWarning")).toHaveLength(warnings);
  });

  it("reuses no score of a plugin object that has no version", async () => {
    const [upstream, home] = [makeUpstream(noAudit), tempFolder()];
    upstream.openPullRequest(1, taskFiles({}, "tasks/t"));
    async function gateWith(stdin) {
      const run = async ({ sandbox }) => {
        await sandbox.exec({ command: ["tee", "answer.txt"], stdin });
        return { marks: [] };
      };
      const agents = [{ name: "mine", description: "", create: () => ({ version: "1", run }) }];
      const benchgate = instance({ home, plugins: [{ name: "mine", apiVersion: 1, agents }] });
      const { tasks } = await benchgate.gate({
        repo: upstream.path,
        pr: 1,
        sandbox: "local",
        agents: ["mine"],
      });
      return tasks[0].trials.map(({ agent, reward, cached }) => `${agent} ${reward} ${cached}`);
    }

    expect(await gateWith("42")).toContain("mine 1 false");
    expect(await gateWith("7")).toEqual(["oracle 1 true", "nop 0 true", "mine 0 false"]);
  });
});
