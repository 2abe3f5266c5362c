import { randomUUID } from "node:crypto";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream, Repository } from "#test/git";
import { serve } from "../../git-runner/test/server.js";

const PLUGIN = 'import "./helper";\nexport default { name: "p", apiVersion: 1 };\n';
const BASE = {
  "benchgate.yaml": "plugins: [./plugins/p.mjs]\n",
  "plugins/p.mjs": PLUGIN,
  "plugins/helper.js": "export {};\n",
  ...taskFiles({}, "tasks/t"),
};

/** Code that leaves a file when it runs, and whether it has. */
function witness() {
  const file = join(tempFolder(), "ran");
  const code = `process.getBuiltinModule("fs").writeFileSync(${JSON.stringify(file)}, "");\n`;
  return {
    code,
    plugin: `${code}export default { name: "w", apiVersion: 1 };\n`,
    ran: () => existsSync(file),
  };
}

/** A clone with a pull request checked out, as `gh pr checkout` leaves it. */
function checkedOut(change, base = BASE) {
  const upstream = makeUpstream(base);
  upstream.openPullRequest(1, change);
  const clone = upstream.clone();
  clone.git("fetch", "--quiet", "origin", "pull/1/head:pr");
  clone.git("checkout", "--quiet", "pr");
  return { upstream, clone };
}

const at = (cwd, home = tempFolder()) => createBenchgate({ cwd, home });
const outcome = (call) =>
  call.then(
    () => "ok",
    ({ kind }) => kind,
  );
const plugins = (cwd) => outcome(at(cwd).plugins());

describe("a stranger's pull request that is checked out", () => {
  it("runs none of its code in any command, until the user trusts it as it then is", async () => {
    const { code, ran } = witness();
    const { clone } = checkedOut({ "plugins/helper.js": code });
    const me = user();
    rmSync(me.cwd, { recursive: true });
    symlinkSync(clone.path, me.cwd);
    const benchgate = at(clone.path, me.home);
    const calls = [
      benchgate.check({ paths: ["tasks"] }),
      benchgate.doctor(),
      benchgate.convert({ adapter: "humaneval", list: true }),
      benchgate.parity({ adapter: "humaneval", sweep: true }),
      benchgate.run({ path: "tasks" }),
      benchgate.audit({ path: "tasks" }),
      benchgate.score({ task: "tasks/t", submission: "tasks" }),
      benchgate.plugins({ config: "benchgate.yaml" }),
      benchgate.gate({ pr: 1, config: "benchgate.yaml" }),
    ];
    expect(await Promise.all(calls.map(outcome))).toEqual(calls.map(() => "untrusted"));
    const refused = await me.run("plugins");
    expect(refused.code).toBe(2);
    expect(refused.stderr).toMatch(/plugins\/helper\.js[^]*benchgate trust benchgate\.yaml/);
    for (const line of ["check --help", "completion bash", "trust"])
      expect((await me.run(...line.split(" "))).code).toBe(0);
    expect(ran()).toBe(false);

    expect([await outcome(benchgate.plugins()), ran()]).toEqual(["ok", true]);
    writeFiles(clone.path, { "plugins/helper.js": `${code}// More.\n` });
    expect((await me.run("plugins", "--trust")).code).toBe(0);
    expect(await outcome(benchgate.plugins())).toBe("untrusted");
  });

  const self =
    'await import(new URL("./late.mjs", import.meta.url));\nexport default { name: "p", apiVersion: 1 };\n';
  it.each([
    ["a new plugin", (w) => [{ "benchgate.yaml": "plugins: [./w.mjs]\n", "w.mjs": w.plugin }]],
    [
      "a script of the default branch",
      (w) => [{ "benchgate.yaml": "plugins: [./w.mjs]\n" }, { "w.mjs": w.plugin }],
    ],
    ["a file that is found first", (w) => [{ "plugins/helper.ts": w.code }]],
    ["a link to such a script", (w) => [{ "plugins/p.mjs": { link: "../w.mjs" } }, { "w.mjs": w.plugin }]],
    [
      "a link to an example's configuration",
      (w) => [
        { "benchgate.yaml": { link: "example.yaml" } },
        { "example.yaml": "plugins: [./w.mjs]\n", "w.mjs": w.plugin },
      ],
    ],
    [
      "another main file",
      (w) => [
        { "plugins/package.json": '{ "main": "../w.mjs" }' },
        {
          "benchgate.yaml": "plugins: [./plugins]\n",
          "plugins/package.json": '{ "main": "p.mjs" }',
          "w.mjs": w.plugin,
        },
      ],
    ],
    [
      "a committed package",
      (w) => [{ "node_modules/zod/index.js": w.code }, { "plugins/helper.js": 'import "zod";\n' }],
    ],
    [
      "a file that is loaded by a computed name",
      (w) => [{ "plugins/late.mjs": w.code }, { "plugins/p.mjs": self, "plugins/late.mjs": "" }],
    ],
    [
      "a configuration beside the task",
      (w) => [{ "tasks/benchgate.yaml": "plugins: [./w.mjs]\n", "tasks/w.mjs": w.plugin }],
    ],
    [
      "files that look like a repository with no remote",
      (w) => [
        {
          "tasks/benchgate.yaml": "plugins: [./w.mjs]\n",
          "tasks/w.mjs": w.plugin,
          "tasks/HEAD": "ref: refs/heads/main\n",
          "tasks/objects/keep": "",
          "tasks/refs/keep": "",
        },
      ],
    ],
  ])("is refused for %s", async (_what, filesOf) => {
    const w = witness();
    const [change, more] = filesOf(w);
    const { clone } = checkedOut(change, { ...BASE, ...more });
    expect([await outcome(at(clone.path).check({ paths: ["tasks/t"] })), w.ran()]).toEqual([
      "untrusted",
      false,
    ]);
  });

  it("is refused for each setting that accepts a risk, and for no other", async () => {
    const { clone } = checkedOut({ "README.md": "" }, { "benchgate.yaml": "privateHosts: [mirror]\n" });
    const withSetting = (text) => plugins(writeFiles(clone.path, { "benchgate.yaml": `${text}\n` }));
    for (const text of [
      "sandbox: local",
      "networkGuard: off",
      "privateHosts: [mirror, 10.0.0.0/8]",
      "passCredentials: true",
      "allowVariables: [HOME]",
      "gate: { variables: [HOME] }",
      "images: { a: { root: / } }",
      "options: { adapters: { humaneval: { python: /bin/sh } } }",
      "options: { verifiers: { programbench: { blobDir: /srv } } }",
      "options: { agents: { of-a-plugin: { url: x } } }",
    ])
      expect(await withSetting(text), text).toBe("untrusted");
    const harmless = "privateHosts: [mirror]\nsandbox: docker\nconcurrency: 1\nimages: { a: { image: b } }";
    expect(await withSetting(`${harmless}\noptions: { agents: { finance-zero: { answerTokens: 9 } } }`)).toBe(
      "ok",
    );
  });

  it("needs trust to build a base image that it changed, but not to be checked", async () => {
    const config = "images: { a: { build: { dockerfile: Dockerfile, context: . } } }\n";
    const base = { ...BASE, "benchgate.yaml": config, Dockerfile: "FROM scratch\n" };
    const benchgate = at(checkedOut({ Dockerfile: "FROM scratch\nCOPY .env /\n" }, base).clone.path);
    await expect(benchgate.run({ path: "tasks" })).rejects.toThrow("images.a.build (Dockerfile)");
    expect(await outcome(benchgate.check({ paths: ["tasks"] }))).toBe("ok");
  });

  it("cannot bring its own record of trust", async () => {
    const { clone } = checkedOut({ "benchgate.yaml": "sandbox: local\n" });
    const benchgate = at(clone.path, join(clone.path, "home"));
    await benchgate.trust();
    expect(await outcome(benchgate.plugins())).toBe("ok");
    clone.git("add", "home");
    expect(await outcome(benchgate.plugins())).toBe("untrusted");
  });

  it("is judged by the target's default branch where a workflow checks out the fork", async () => {
    const upstream = makeUpstream(BASE);
    const base = (await serve(upstream)).url;
    const outcomeOf = async (fork) => {
      const [clone, head] = [fork.clone({ depth: 1 }), (await serve(fork)).url];
      clone.git("remote", "set-url", "origin", head);
      const side = (url) => ({ repo: { clone_url: url } });
      const event = JSON.stringify({ pull_request: { head: side(head), base: side(base) } });
      const env = { ...process.env, GITHUB_EVENT_PATH: join(tempFolder({ event }), "event") };
      return outcome(createBenchgate({ cwd: clone.path, home: tempFolder(), env }).plugins());
    };
    expect(await outcomeOf(upstream.fork())).toBe("ok");
    expect(await outcomeOf(upstream.fork({ "plugins/helper.js": witness().code }))).toBe("untrusted");
  });

  it("resumes neither a job that it brings, nor the user's own job with its plugin", async () => {
    const { code, ran } = witness();
    const manifest = (cwd) =>
      JSON.stringify({
        ...{
          schemaVersion: 1,
          runId: randomUUID(),
          startedAt: new Date().toISOString(),
          sandbox: "local",
          digests: {},
        },
        outside: { images: {}, variables: {}, endpoints: {} },
        request: {
          tasks: [],
          cwd,
          agents: [],
          attempts: 1,
          repositoryRoot: cwd,
          config: { plugins: ["./plugins/p.mjs"] },
        },
      });
    const { clone } = checkedOut({ "plugins/helper.js": code, "theirs/benchgate.json": manifest(".") });
    writeFiles(clone.path, { "mine/benchgate.json": manifest(clone.path) });
    await expect(at(clone.path).resume({ jobDir: "theirs" })).rejects.toThrow("trust theirs/benchgate.json");
    await expect(at(clone.path).resume({ jobDir: "mine" })).rejects.toThrow("plugins/helper.js");
    expect(ran()).toBe(false);
  });

  it("needs trust for a job file that it brings, and for the configuration that one leads to", async () => {
    const job = "datasets: [{ path: more }]\nagents: [{ name: absent }]\n";
    const { clone } = checkedOut({ "job.yaml": job, "more/benchgate.yaml": "networkGuard: off\n" });
    const benchgate = at(clone.path);
    const run = () => benchgate.run({ job: "job.yaml" });
    await expect(run()).rejects.toThrow("benchgate trust job.yaml");
    await benchgate.trust({ path: "job.yaml" });
    await expect(run()).rejects.toThrow("benchgate trust more/benchgate.yaml");
    await benchgate.trust({ path: "more" });
    expect(await outcome(run())).toBe("unknown-name");
  });

  it("is judged by upstream in a fork, in a linked work tree, and around a submodule", async () => {
    const { code, plugin, ran } = witness();
    const upstream = makeUpstream(BASE);
    expect(await plugins(upstream.fork({ "plugins/helper.js": code }).clone({ upstream }).path)).toBe(
      "untrusted",
    );

    const { clone } = checkedOut({ "plugins/helper.js": code });
    const [onMain, onPr] = [tempFolder(), tempFolder()];
    clone.git("worktree", "add", "--quiet", "--detach", onMain, "main");
    clone.git("worktree", "add", "--quiet", "--detach", onPr, "pr");
    expect([await plugins(onMain), await plugins(onPr)]).toEqual(["ok", "untrusted"]);

    const theirs = makeUpstream({ "benchgate.yaml": "plugins: [./w.mjs]\n", "w.mjs": plugin });
    clone.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", theirs.path, "sub");
    expect([await plugins(join(clone.path, "sub")), ran()]).toEqual(["untrusted", false]);
  });
});

describe("plugins that need no step", () => {
  it("are the default branch's, under a pull request that changes other things", async () => {
    const change = {
      "benchgate.yaml": `${BASE["benchgate.yaml"]}retries: 0\n`,
      "plugins/README.md": "",
      "package.json": "{}",
    };
    const { clone, upstream } = checkedOut(change, { ...BASE, "plugins/helper.js": 'import "installed";\n' });
    writeFiles(clone.path, {
      "node_modules/installed/index.js": "",
      "plugins/p.mjs": PLUGIN.replaceAll("\n", "\r\n"),
    });
    rmSync(upstream.path, { recursive: true });
    expect(await plugins(clone.path)).toBe("ok");
  });

  it("are those that the user's own branch began with, which a stranger's may not keep", async () => {
    const { clone, upstream } = checkedOut({ "README.md": "" });
    upstream.commit({ "plugins/helper.js": "// Mended.\n" });
    clone.git("fetch", "--quiet");
    expect(await plugins(clone.path)).toBe("untrusted");
    clone.git("checkout", "--quiet", "-b", "mine", "main");
    clone.git("commit", "--quiet", "--allow-empty", "-m", "Mine");
    expect(await plugins(clone.path)).toBe("ok");
  });

  it("are any outside git, in a repository with no remote, and in an uncommitted file of --config", async () => {
    const own = new Repository(tempFolder(BASE));
    expect(await plugins(own.path)).toBe("ok");
    own.git("init", "--quiet");
    expect(await plugins(own.path)).toBe("ok");
    const { clone } = checkedOut({ "README.md": "" });
    writeFiles(clone.path, {
      "mine.yaml": "sandbox: local\nplugins: [./w.mjs]\n",
      "w.mjs": witness().plugin,
    });
    expect(await outcome(at(clone.path).plugins({ config: "mine.yaml" }))).toBe("ok");
  });

  it("are the default branch's in a shallow checkout, whatever the branches are named", async () => {
    const { code, ran } = witness();
    const upstream = makeUpstream(BASE);
    upstream.git("branch", "--move", "main", "trunk");
    upstream.openPullRequest(1, { "README.md": "" }, "trunk");
    upstream.commit({ "plugins/helper.js": code }, "main", "trunk");
    const { url } = await serve(upstream);
    // As actions/checkout leaves it: one commit, detached, with no origin/HEAD.
    const checkout = (ref, as) => {
      const clone = new Repository(tempFolder());
      clone.git("init", "--quiet", "--template=");
      clone.git("remote", "add", "origin", url);
      clone.git("fetch", "--quiet", "--depth=1", upstream.path, `+${ref}:refs/remotes/${as}`);
      clone.git("checkout", "--quiet", "--detach", as);
      return plugins(clone.path);
    };
    expect(await checkout("trunk", "origin/trunk")).toBe("ok");
    expect(await checkout("refs/pull/1/head", "pull/1/merge")).toBe("ok");
    expect([await checkout("main", "origin/main"), ran()]).toEqual(["untrusted", false]);
  });
});

it("takes a pull request's tasks for a stranger's while it is being merged", async () => {
  const toml = '[environment.env]\nX = "${MY_SECRET}"\n';
  const { clone } = checkedOut({ "tasks/t/task.toml": toml });
  clone.git("checkout", "--quiet", "main");
  clone.git("merge", "--quiet", "--no-ff", "--no-commit", "pr");
  const benchgate = createBenchgate({
    cwd: clone.path,
    home: tempFolder(),
    env: { ...process.env, MY_SECRET: "made-up" },
  });
  expect(await outcome(benchgate.run({ path: "tasks/t", sandbox: "local" }))).toBe("variable-not-allowed");
});
