import { createRequire } from "node:module";
import { describe, expect, it } from "vitest";
import { built } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { describeWith, namespaces } from "#test/needs";
import { loadPlugin } from "@benchgate/registry";

/** An instance with one plugin file, whose part `mine` is what the expression gives. */
function withPart(kind, expression, files = {}) {
  const source = `import { builtIn } from "benchgate";
    const create = async (services) => (
      ${expression});
    export default { name: "acme", apiVersion: 1, ${kind}: [{ name: "mine", description: "", create }] };`;
  const cwd = tempFolder({ ...taskFiles({}, "task"), "acme/part.ts": source, ...files });
  const { createBenchgate } = createRequire(import.meta.url)(built("index.js"));
  return createBenchgate({ cwd, home: tempFolder(), plugins: ["./acme/part.ts"] });
}

describe("a check", () => {
  it.each([
    ['{ severity: "Error", run: async () => [] }', /"mine" of the plugin "acme" is malformed[^]*severity/],
    ['{ severity: "error", run: async () => ["bad"] }', /"acme" gave a malformed result from run/],
    ['{ severity: "error", run: async ({ a }) => a.b }', /"acme" failed in run, at part.ts:3: Cannot read/],
  ])("that is %s stops the call, by name", async (part, message) => {
    await expect(withPart("checks", part).check({ paths: ["task"] })).rejects.toMatchObject({
      kind: "plugin-failed",
      message: expect.stringMatching(message),
    });
  });
});

describe("an adapter", () => {
  const adapter = (more) =>
    withPart(
      "adapters",
      `{ open: () => ({ version: "1", convert: async () => ({ "a.txt": "" }), ${more} }) }`,
    );

  it("that repeats an instance is refused", async () => {
    const converting = adapter('instances: ["a", "b", "a"]').convert({ adapter: "mine", output: "out" });
    await expect(converting).rejects.toThrow("mine lists these instances more than once: a.");
  });

  it("has convert name the verifier's options that the tasks will lack", async () => {
    const events = [];
    const benchgate = adapter('instances: ["a"], verifierOptions: { exact: { ignoreCase: true } }');
    await benchgate.convert({ adapter: "mine", output: "out", onEvent: (event) => events.push(event) });
    expect(events).toMatchObject([
      { message: expect.stringContaining("ignoreCase under options.verifiers.exact") },
    ]);
  });
});

it("warns of a task that misspells its verifier", async () => {
  const files = { "task/task.toml": '[metadata.benchgate]\nverifier = "mien"\n' };
  const { tasks } = await withPart("verifiers", "{}", files).check({ paths: ["task"] });
  expect(tasks[0].findings).toContainEqual(
    expect.objectContaining({ rule: "verifier-unknown", message: expect.stringContaining('"mien"') }),
  );
});

it("refuses a name that --agents could not give", async () => {
  const agents = [{ name: "acme:a", description: "", create: () => ({}) }];
  await expect(loadPlugin({ name: "acme", apiVersion: 1, agents }, ".", {})).rejects.toThrow(
    "no space, colon",
  );
});

it("gives a plugin a new version when a dependency's dependency has one", async () => {
  const deep = (version) => ({ "node_modules/deep/package.json": JSON.stringify({ version }) });
  const folder = tempFolder({
    "mine.js": 'import "near"; export default { name: "mine", apiVersion: 1 };',
    "node_modules/near/package.json": '{ "version": "1.0.0", "dependencies": { "deep": "^2" } }',
    "node_modules/near/index.js": "",
    ...deep("2.0.0"),
  });
  const version = async () => (await loadPlugin("./mine.js", folder, {})).version;
  const first = await version();
  expect(await version()).toBe(first);
  writeFiles(folder, deep("2.1.0"));
  expect(await version()).not.toBe(first);
});

describeWith([namespaces], "a trial", () => {
  const job = { path: "task", sandbox: "local", retries: 0 };
  const scoredAs = async (score) => {
    const files = { "benchgate.yaml": "verifier: mine\n" };
    return (await withPart("verifiers", `{ verify: async () => (${score}) }`, files).run(job)).trials[0];
  };

  it("needs only a reward of its verifier", async () => {
    expect(await scoredAs("{ reward: 0.5 }")).toMatchObject({
      reward: 0.5,
      rewards: { reward: 0.5 },
      tests: null,
    });
  });

  it("needs no test.sh if its task names a verifier", async () => {
    const files = {
      "task/task.toml": '[metadata.benchgate]\nverifier = "mine"\n',
      "task/tests/test.sh": null,
    };
    const benchgate = withPart("verifiers", "{ verify: async () => ({ reward: 1 }) }", files);
    expect((await benchgate.run(job)).trials).toMatchObject([{ reward: 1 }]);
  });

  it.each(["{ reward: 0 / 0 }", "{ reward: true }", "{ reward: 0, rewards: { reward: 1 } }", "undefined"])(
    "whose verifier gives %s is our error, and has no score",
    async (score) => {
      expect(await scoredAs(score)).toMatchObject({
        status: "error",
        error: { owner: "infrastructure", message: expect.stringContaining('"mine" gave a malformed score') },
      });
    },
  );

  it("whose agent gives malformed marks is our error", async () => {
    const benchgate = withPart("agents", '{ version: "1", run: async () => ({ marks: ["gave up"] }) }');
    expect((await benchgate.run({ ...job, agent: "mine" })).trials).toMatchObject([
      { status: "error", error: { kind: "plugin-failed" } },
    ]);
  });

  it("runs on a provider that is spread from a built-in one", async () => {
    const benchgate = withPart("sandboxes", '{ ...(await builtIn("sandboxes", "local", services)) }');
    expect((await benchgate.run({ ...job, sandbox: "mine" })).trials).toMatchObject([{ reward: 1 }]);
  });
});
