import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { built, user } from "#test/cli";
import { noAudit, taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { startGitHub } from "#test/github";
import { runAction } from "#test/github-runner";
import { describeWith, githubDescription, namespaces } from "#test/needs";

const library = (cwd, more = {}) =>
  createRequire(import.meta.url)(built("index.js")).createBenchgate({ cwd, home: tempFolder(), ...more });

/** A plugin whose check `says` reports the value of an expression on every task. */
const saying = (expression, preamble = "") => `${preamble}
const create = () => ({ severity: "warning", run: async () => [{ message: String(${expression}) }] });
export default { name: "mine", apiVersion: 1, checks: [{ name: "says", description: "", create }] };`;
const said = ({ tasks }) =>
  tasks.flatMap(({ findings }) => findings).find(({ rule }) => rule === "says")?.message;
const listing = (...plugins) => ({ "benchgate.yaml": `${noAudit["benchgate.yaml"]}plugins: [${plugins}]\n` });

/** Checks a task in a folder where no package resolves, as beside a global install. */
async function checkWith(files, plugins = []) {
  return library(tempFolder({ ...taskFiles({}, "task"), ...files }), { plugins }).check({ paths: ["task"] });
}

describe("a plugin", () => {
  it("is TypeScript that imports its own files, data, benchgate and zod", async () => {
    const files = {
      "mine/index.ts": saying(
        "[word, Kind.Loud, prompt.trim(), beside, z.string().parse('zod'), PLUGIN_API_VERSION]",
        `import { readFileSync } from "node:fs";
        import { PLUGIN_API_VERSION, type Check } from "benchgate";
        import { z } from "zod";
        import { word } from "./lib/word.js";
        import prompt from "./prompt.md";
        enum Kind { Loud = "loud" }
        const beside: string = readFileSync(new URL("data.txt", import.meta.url), "utf8");`,
      ),
      "mine/lib/word.ts": 'export const word: string = "word";',
      "mine/prompt.md": "prompt\n",
      "mine/data.txt": "data",
    };
    expect(said(await checkWith(files, ["mine"]))).toBe("word,loud,prompt,data,zod,1");
  });

  it("is a package, as an ES module alone or as CommonJS, with dependencies of its own", async () => {
    const files = {
      "node_modules/esm/package.json": '{ "type": "module", "exports": { "import": "./main.js" } }',
      "node_modules/esm/main.js": saying("own", 'import own from "zod";'),
      "node_modules/esm/node_modules/zod/index.js": 'module.exports = "its own";',
      "node_modules/cjs/index.js": `Object.defineProperty(exports, "__esModule", { value: true });
        try { require("optional-and-absent"); } catch {}
        ${saying('require("node:path").basename(__dirname)').replace("export default", "exports.default =")}`,
    };
    expect(said(await checkWith(files, ["esm"]))).toBe("its own");
    expect(said(await checkWith(files, ["cjs"]))).toBe("cjs");
  });

  const tsyringe = (parameters) => `
    import { inject, injectable } from "tsyringe";
    import { defineCheck, definePlugin, injected, tokens, type Services } from "benchgate";
    import { z } from "zod";
    @injectable() class Place { constructor(@inject(tokens.services) readonly services: Services) {} }
    @injectable() class Says {
      readonly severity = "warning";
      constructor(${parameters}) {}
      async run() { return [{ message: this.options.word + " " + typeof this.place.services.locks.acquire }]; }
    }
    const options = z.object({ word: z.string() });
    const says = defineCheck({ name: "says", description: "", options, create: injected(Says) });
    export default definePlugin({ name: "mine", apiVersion: 1, checks: [says] });`;
  const word = { "benchgate.yaml": "options: { checks: { says: { word: hello } } }" };

  it("is tsyringe's classes, which get the services and their options", async () => {
    const source = tsyringe("@inject(Place) private place: Place, @inject(tokens.options) private options");
    expect(said(await checkWith({ ...word, "mine.ts": source }, ["mine.ts"]))).toBe("hello function");
  });

  it("is told of a parameter that tsyringe would leave undefined", async () => {
    const source = tsyringe("private place: Place, @inject(tokens.options) private options");
    await expect(checkWith({ ...word, "mine.ts": source }, ["mine.ts"])).rejects.toThrow(
      /"mine" failed .* Parameter 1 of the constructor of \w*Says needs @inject/,
    );
  });

  it("is an inversify module, whose classes get the services", async () => {
    const source = `
      import { ContainerModule, inject, injectable } from "inversify";
      import { tokens, type Services } from "benchgate";
      @injectable() class Mine {
        readonly name = "mine";
        readonly apiVersion = 1;
        constructor(@inject(tokens.services) private services: Services) {}
        get checks() {
          const run = async () => [{ message: typeof this.services.locks.acquire }];
          return [{ name: "says", description: "", create: () => ({ severity: "warning", run }) }];
        }
      }
      export default new ContainerModule(({ bind }) => void bind(tokens.plugin).to(Mine));`;
    expect(said(await checkWith({ "mine.ts": source }, ["mine.ts"]))).toBe("function");
  });

  it.each([
    ["throws", 'throw new Error("boom")', "The plugin mine.ts did not load: boom"],
    ["has a syntax error", "\nlet = = 1;", "The plugin mine.ts did not load: mine.ts:2: "],
    ["imports what is not there", 'import "absent";', "It imports absent, which is not found"],
    [
      "targets another version",
      'export default { name: "late", apiVersion: 2, tools: [] }',
      '"late" targets API version 2',
    ],
    [
      "binds nothing",
      'import { ContainerModule } from "inversify"; export default new ContainerModule(() => {});',
      "mine.ts, an inversify module, did not load: It must bind tokens.plugin",
    ],
  ])("stops start-up, by name, if it %s", async (_what, source, message) => {
    await expect(checkWith({ "mine.ts": source }, ["mine.ts"])).rejects.toMatchObject({
      owner: "usage",
      message: expect.stringContaining(message),
    });
  });

  it("keeps no state between two instances", async () => {
    const cwd = tempFolder({ ...taskFiles({}, "task"), "mine.js": saying("++calls", "let calls = 0;") });
    const [one, other] = [1, 2].map(() => library(cwd, { plugins: ["mine.js"] }));
    const counts = [];
    for (const benchgate of [one, one, other]) counts.push(said(await benchgate.check({ paths: ["task"] })));
    expect(counts).toEqual(["1", "2", "1"]);
  });
});

describe("plugins in benchgate.yaml", () => {
  const repository = { ...taskFiles({}, "task"), ...listing("./mine.js"), "mine.js": saying('"listed"') };

  it("load from the file's folder, for that call alone, and once if a flag names one too", async () => {
    const root = tempFolder(repository);
    const benchgate = library(tempFolder(taskFiles({}, "other")));
    expect(said(await benchgate.check({ paths: [join(root, "task")] }))).toBe("listed");
    expect(said(await benchgate.check({ paths: ["other"] }))).toBeUndefined();
    expect(said(await checkWith(repository, ["mine.js"]))).toBe("listed");
  });

  it("do not load from a task's own folder, or from where a job file leads, without --config", async () => {
    const files = { ...listing("./mine.js"), "mine.js": 'throw new Error("ran")' };
    const cwd = tempFolder({ ...taskFiles(files, "task"), "job.yaml": "tasks: [{ path: task }]" });
    await expect(library(cwd).check({ paths: ["task"] })).rejects.toThrow("a task may not run plugins");
    await expect(library(cwd).run({ job: "job.yaml", sandbox: "local" })).rejects.toThrow(
      "not loaded: ./mine.js",
    );
    await expect(library(cwd).check({ paths: ["task"], config: "task/benchgate.yaml" })).rejects.toThrow(
      "ran",
    );
  });
});

describeWith([namespaces], "plugins in a job or a gate", () => {
  const answering = `import { answer } from "../answer.js";
    const run = async ({ sandbox }) => void (await sandbox.exec({ command: ["sh", "-c", "echo " + answer + " > answer.txt"] }));
    export default { name: "agents", apiVersion: 1, agents: [{ name: "mine", description: "", create: () => ({ version: "1", run }) }] };`;
  const agent = { "plugins/agent.ts": answering, "answer.ts": "export const answer = 42;" };
  const request = { pr: 1, sandbox: "local", agents: ["mine"] };
  const trialOf = ({ tasks }) => tasks[0].trials.find((trial) => trial.agent === "mine");

  it("come from the base commit, never from the pull request or the work tree", async () => {
    const reading = 'import { readFileSync } from "node:fs"; import { z } from "zod";';
    const upstream = makeUpstream({
      ...listing("./plugins/says", "plugins/agent.ts"),
      ...agent,
      "plugins/says/index.ts": saying(
        'z.string().parse(readFileSync(import.meta.dirname + "/data", "utf8"))',
        reading,
      ),
      "plugins/says/data": "of the base",
    });
    const hostile = "process.exit(77);";
    upstream.openPullRequest(1, {
      ...taskFiles({}, "tasks/new"),
      ...listing("./new.js"),
      ...{ "new.js": hostile, "answer.ts": hostile, "plugins/says/data": "of the head" },
      "node_modules/zod/index.js": hostile,
    });
    const clone = upstream.clone();
    clone.git("pull", "--quiet", "origin", "refs/pull/1/head");
    const me = user();
    clone.git("worktree", "add", "--quiet", "--detach", me.cwd);

    const { document } = await me.json("gate", "--pr", "1", "-e", "local", "--agents", "mine");
    expect(document).toMatchObject({ verdict: "pass", error: null });
    expect([said(document), trialOf(document).reward]).toEqual(["of the base", 1]);
    expect(document.notices).toContainEqual(expect.stringContaining("changes answer.ts, a plugin's file"));
    expect(readdirSync(join(me.home, "plugins"))).toEqual([]);
  });

  it("reuse a score until a file of the plugin changes, and are a gate's error once they break", async () => {
    const upstream = makeUpstream({ ...listing("./plugins/agent.ts"), ...agent });
    upstream.openPullRequest(1, taskFiles({}, "tasks/new"));
    const benchgate = library(upstream.path);
    expect(trialOf(await benchgate.gate(request))).toMatchObject({ reward: 1, cached: false });
    expect(trialOf(await benchgate.gate(request))).toMatchObject({ reward: 1, cached: true });
    upstream.commit({ "answer.ts": "export const answer = 41;" });
    expect(trialOf(await benchgate.gate(request))).toMatchObject({ reward: 0, cached: false });
    upstream.commit({ "answer.ts": null });
    expect((await benchgate.gate(request)).error).toMatchObject({
      owner: "usage",
      message: expect.stringMatching(/plugins\/agent.ts did not load.*from the base branch/),
    });
  });

  it("must be given to resume again if the caller gave them", async () => {
    const cwd = tempFolder({ ...taskFiles({}, "task"), ...agent });
    const job = { path: "task", agent: "mine", sandbox: "local" };
    const { jobDir } = await library(cwd, { plugins: ["./plugins/agent.ts"] }).run(job);
    await expect(library(cwd).resume({ jobDir })).rejects.toThrow('"mine" is not loaded. Give the --plugin');
  });

  it("are loaded again by resume, from any folder", async () => {
    const cwd = tempFolder({ ...taskFiles({}, "task"), ...listing("./plugins/agent.ts"), ...agent });
    const stop = new AbortController();
    const onEvent = ({ type }) => type === "trials-queued" && stop.abort();
    const job = { path: "task", agent: "mine", sandbox: "local", signal: stop.signal, onEvent };
    const { jobDir, trials } = await library(cwd).run(job);
    expect(trials.filter(({ status }) => status === "scored")).toEqual([]);
    expect((await library(tempFolder()).resume({ jobDir })).trials).toMatchObject([{ reward: 1 }]);
  });
});

describeWith([namespaces, githubDescription], "the Action", () => {
  it("loads the base branch's plugins, and those of its input", async () => {
    const hub = await startGitHub({ ...listing("./mine.js"), "mine.js": saying('"of the base"') });
    hub.push(1, taskFiles({}, "tasks/new"));
    const plugins = join(
      tempFolder({ "other.js": saying('"of the input"').replace('"says"', '"other"') }),
      "other.js",
    );
    const { result } = await runAction(hub, hub.comment(1, "/test-deploy"), { plugins });
    const messages = result.tasks[0].findings.map(({ message }) => message);
    expect(messages).toEqual(expect.arrayContaining(["of the base", "of the input"]));
  });
});

describe("init plugin", () => {
  it.each([
    [["agnet", "x"], "Did you mean agent?"],
    [["agent", "../x"], "is no name for a plugin"],
    [["sandbox", "local"], "has its own sandbox named local"],
    [["check", "old"], "plugins/old exists"],
  ])("refuses %j, and writes nothing", async (args, message) => {
    const me = user();
    writeFiles(me.cwd, { "plugins/old/notes.txt": "" });
    expect(await me.run("init", "plugin", ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
    expect(readdirSync(me.cwd, { recursive: true })).toHaveLength(3);
  });
});
