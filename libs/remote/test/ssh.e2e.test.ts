import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { gateOutputSchema } from "@benchgate/task";
import { startScriptedModel } from "@benchgate/testing";
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { built, user } from "#test/cli";
import { noAudit, taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine, program } from "#test/needs";
import { containersOf, sleeper } from "#test/processes";
import { makeKey, sshdNeeds, startSshd } from "#test/sshd";
import { startProxy } from "./proxy.js";

const task = (name, changes = {}) => taskFiles(changes, `tasks/${name}`);
const until = (condition) => vi.waitUntil(condition, { timeout: 90_000, interval: 20 });
const variables = (env) =>
  Object.entries(env)
    .map(([name, value]) => `export ${name}="${value}"\n`)
    .join("");

// The first test uploads a Node and a build, which the others share.
vi.setConfig({ testTimeout: 300_000 });

describeWith([...sshdNeeds, program("tcsh")], "a gate over SSH", () => {
  let server;
  const onServer = (...parts) => join(server.home, ".cache/benchgate", ...parts);

  /** The built library, since that is what a client uploads. */
  const client = ({ env = {}, ...options } = {}) =>
    createRequire(import.meta.url)(built("index.js")).createBenchgate({
      home: tempFolder(),
      env: { ...process.env, ...env },
      ...options,
    });

  /** A clone on the server. Pull request 1 adds the task `new`. */
  function benchmark(changes = {}) {
    const upstream = makeUpstream({ "README.md": "A benchmark.\n", ...noAudit });
    const head = upstream.openPullRequest(1, task("new", changes));
    return { upstream, head, clone: upstream.clone() };
  }

  function start(repo, { ssh = {}, benchgate = client(), ...options } = {}) {
    const events = [];
    const controller = new AbortController();
    const result = benchgate.gate({
      ...{ repo: repo.path ?? repo, pr: 1, sandbox: "local", agents: [], ...options },
      ssh: { ...server.ssh, ...ssh },
      signal: controller.signal,
      onEvent: (event) => events.push(event),
    });
    const cancel = () => controller.abort();
    onTestFinished(() => (cancel(), result));
    const notices = () => events.flatMap(({ message }) => message ?? []).join("\n");
    const runId = () => events.find(({ type }) => type === "gate-started").runId;
    return { result, events, notices, runId, cancel };
  }
  const gate = (repo, options?) => start(repo, options).result;
  const list = (repo, options?) => gate(repo, { dryRun: true, ...options });

  /** A model that the server knows of, and that answers only once it is let go. */
  async function heldModel() {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const model = await startScriptedModel({
      script: () => held.then(() => ({ text: "```python\npass\n```" })),
    });
    onTestFinished(() => (release(), model.close()));
    server.setEnvironment(variables(model.env));
    return { ...model, release, called: () => until(() => model.requests.length > 0) };
  }

  /** The process that runs the gate which has the server's lock. */
  const runningPid = () => JSON.parse(readFileSync(onServer("locks/server.lock"), "utf8")).pid;

  const throughProxy = async () => {
    const proxy = await startProxy(server.ssh.port);
    return { proxy, ssh: { port: proxy.port, knownHosts: server.hostKey } };
  };

  beforeAll(async () => {
    server = await startSshd({ node: false });
  });
  afterAll(() => server.stop());
  afterEach(() => {
    server.setEnvironment("");
    server.setShell("/bin/sh");
    writeFiles(server.home, { ".bashrc": null, ".tcshrc": null });
  });

  it("uploads Node and the build once, and brings back the events, the result and the job folder", async () => {
    const { clone, head } = benchmark();
    const first = start(clone);
    const result = gateOutputSchema.parse(await first.result);
    expect(result).toMatchObject({ error: null, verdict: "pass", pr: 1, headSha: head });
    expect(first.notices()).toMatch(/Uploading Node v.*\nUploading this build/);
    expect(result.runDir).not.toContain(server.home);
    expect(JSON.parse(readFileSync(join(result.runDir, "result.json"), "utf8"))).toEqual(result);
    const oracle = result.tasks[0].trials.find(({ agent }) => agent === "oracle");
    expect(readFileSync(join(result.runDir, "job", oracle.name, "verifier/reward.txt"), "utf8")).toBe("1\n");

    const here = [];
    const options = { repo: clone.path, pr: 1, sandbox: "local", agents: [] };
    await client().gate({ ...options, onEvent: (event) => here.push(event) });
    const types = (events) =>
      events
        .map(({ type }) => type)
        .filter((type) => type !== "notice")
        .sort();
    expect(types(first.events)).toEqual(types(here));

    const second = start(clone, { dryRun: true });
    expect((await second.result).verdict).toBe("pass");
    expect(second.notices()).toBe("");
    expect(readdirSync(onServer("builds"))).toHaveLength(2);
  });

  describe("logging in", () => {
    it("repairs a key that lost its line breaks, and needs no program but ssh", async () => {
      const bin = tempFolder();
      execFileSync("sh", ["-c", 'ln -s "$(command -v ssh)" "$0"', bin]);
      const key = server.ssh.key.trim().replaceAll("\n", " ");
      const benchgate = client({ env: { PATH: bin } });
      const result = await list(benchmark().clone, { benchgate, ssh: { key, knownHosts: undefined } });
      expect(result).toMatchObject({ error: null, tasks: [{ name: "new" }] });
    });

    it("names a key that the server does not know, a public key and a damaged one", async () => {
      const { key } = makeKey(join(tempFolder(), "other"));
      const errorWith = async (key) => (await list("/srv/bench", { ssh: { key } })).error;
      expect((await errorWith(key)).message).toMatch(/refused the login.*authorized_keys/);
      expect((await errorWith(server.publicKey)).message).toContain("is a public key");
      expect((await errorWith(key.split("\n").toSpliced(2, 2).join("\n"))).message).toContain("is damaged");
    });

    it("accepts a new host key, and refuses one that has changed or is not the pinned one", async () => {
      const home = join(tempFolder(), "a 100% home");
      const options = { benchgate: client({ home }), ssh: { knownHosts: undefined } };
      const { clone } = benchmark();
      expect((await list(clone, options)).error).toBeNull();

      const logins = server.logins();
      const other = `[127.0.0.1]:${server.ssh.port} ${makeKey(join(tempFolder(), "other")).publicKey}`;
      expect(readFileSync(join(home, "ssh/known_hosts"), "utf8")).toContain(server.hostKey.split(" ")[1]);
      writeFiles(home, { "ssh/known_hosts": other });
      const changed = (await list(clone, options)).error;
      expect(changed.kind).toBe("ssh-host-key");
      expect(changed.message).toContain(`line 1 of ${home}/ssh/known_hosts`);
      expect((await list(clone, { ssh: { knownHosts: other } })).error.kind).toBe("ssh-host-key");
      expect(server.logins()).toBe(logins);
    });

    it("refuses an empty host, user, key or path, and a plugin, before connecting", async () => {
      const { proxy, ssh } = await throughProxy();
      const plugin = {
        name: "mine",
        apiVersion: 1,
        checks: [{ name: "x", description: "x", create: () => ({}) }],
      };
      for (const [words, repo, options] of [
        ["DEPLOY_HOST", "/srv/bench", { ssh: { ...ssh, host: " " } }],
        ["DEPLOY_USER", "/srv/bench", { ssh: { ...ssh, user: "" } }],
        ["DEPLOY_USER", "/srv/bench", { ssh: { ...ssh, user: "-a b" } }],
        ["DEPLOY_SSH_KEY", "/srv/bench", { ssh: { ...ssh, key: "" } }],
        ["DEPLOY_REPO_PATH", "", { ssh }],
        ["The plugin mine", "/srv/bench", { ssh, benchgate: client({ plugins: [plugin] }) }],
      ]) {
        expect(await gate(repo, options)).toMatchObject({
          verdict: "error",
          error: { owner: "usage", message: expect.stringContaining(words) },
        });
      }
      expect(proxy.connections).toBe(0);
    });

    it("gives one error for a server that accepts and then stalls", async () => {
      const { proxy, ssh } = await throughProxy();
      proxy.passesReplies = () => false;
      const { error } = await gate("/srv/bench", { ssh: { ...ssh, timeoutSec: 1 } });
      expect(error).toMatchObject({ kind: "ssh-stalled", owner: "infrastructure" });
      expect(proxy.connections).toBe(1);
    });

    it("works under tcsh with a chatty start-up file, and keeps shell syntax as text", async () => {
      server.setShell("/bin/tcsh");
      writeFiles(server.home, { ".tcshrc": `echo '{"type":"result"}'\necho -n 'Welcome'\n` });
      const name = `it's "$(touch pwned)" \`x\`\u2028!;`;
      const upstream = makeUpstream({ "README.md": "A benchmark.\n", ...noAudit });
      upstream.openPullRequest(1, task(name));
      upstream.git("clone", "--quiet", ".", join(server.home, name));
      expect(await list(`~/${name}`)).toMatchObject({ error: null, tasks: [{ name }] });
      expect(existsSync(join(server.home, "pwned"))).toBe(false);
    });
  });

  describe("the server's tools and keys", () => {
    it("finds git in a usual place that the bare PATH lacks, and else says what to add where", async () => {
      const { clone } = benchmark();
      const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
      const real = join(tempFolder(), "git");
      execFileSync("cp", [git, real]);
      onTestFinished(server.hide(git));
      const missing = await list(clone);
      expect(missing.error.kind).toBe("git-missing");
      expect(missing.notices.join()).toContain("add its folder to PATH in /etc/environment");

      execFileSync("ln", ["-s", real, join(server.home, ".local/bin/git")]);
      onTestFinished(() => rmSync(join(server.home, ".local/bin/git")));
      expect((await list(clone)).error).toBeNull();
    });

    it("never sends the client's keys, and says where the server's go", async () => {
      const model = await startScriptedModel({ script: () => ({ text: "" }) });
      onTestFinished(() => model.close());
      const result = await gate(benchmark().clone, {
        benchgate: client({ env: model.env }),
        agents: undefined,
      });
      expect(result).toMatchObject({ verdict: "pass", difficultyMeasured: false });
      expect(result.notices.join()).toContain("add model keys to /etc/environment");
      expect(model.requests).toEqual([]);
    });

    it("names an exported credential that overrides a good one, with where to unset it", async () => {
      const model = await startScriptedModel({ script: () => ({ text: "" }), key: "made-up-good-key" });
      onTestFinished(() => model.close());
      server.setEnvironment(variables({ ...model.env, CLAUDE_CODE_OAUTH_TOKEN: "made-up-stale-token" }));
      server.setShell("/bin/bash");
      writeFiles(server.home, { ".bashrc": variables({ GEMINI_API_KEY: "made-up-stale-key" }) });
      const result = await gate(benchmark().clone, { agents: ["finance-zero"] });
      expect(result.verdict).toBe("error");
      expect(result.tasks[0].trials.at(-1).error.message).toContain("unset GEMINI_API_KEY");
      expect(result.notices.join()).toContain("GEMINI_API_KEY is exported by the login's start-up files");

      const { diagnoses } = await client().doctor({ ssh: server.ssh, sandbox: "local" });
      expect(diagnoses.find(({ subject }) => subject === "CLAUDE_CODE_OAUTH_TOKEN").message).toMatch(
        /unset CLAUDE_CODE_OAUTH_TOKEN\n.*is set in \/etc\/environment/,
      );
      expect(JSON.stringify([result, diagnoses])).not.toMatch(/made-up-(good|stale)/);
    });
  });

  describe("the clone", () => {
    it("is compared with the repository that the pull request targets, though origin is a drifted fork", async () => {
      const { upstream, head } = benchmark();
      const fork = upstream.fork(task("theirs"));
      fork.openPullRequest(1, task("also-theirs"));
      upstream.openPullRequest(1, task("later"), head);
      const token = "made-up-upstream-token";
      const result = await list(fork.clone(), { upstream: { url: upstream.path, token }, sha: head });
      expect(result).toMatchObject({ error: null, headSha: head, tasks: [{ name: "new" }] });
      const stored = ["remote", "runs", "locks"].map((name) => onServer(name));
      expect(() => execFileSync("grep", ["-r", token, ...stored])).toThrow(
        expect.objectContaining({ status: 1 }),
      );
    });

    it("keeps a commit and an edit that are made in it during a run", async () => {
      const { clone } = benchmark();
      const model = await heldModel();
      const run = start(clone, { agents: ["finance-zero"] });
      await model.called();
      clone.commit({ "notes.md": "Mine.\n" });
      writeFiles(clone.path, { "draft.md": "Not committed.\n" });
      const before = clone.fingerprint();
      model.release();
      expect((await run.result).verdict).toBe("pass");
      expect(clone.fingerprint()).toEqual(before);
    });

    it("is never switched by a run that is killed, which ends as an error and not as an earlier result", async () => {
      const sleep = sleeper();
      const { clone, head } = benchmark({ "solution/solve.sh": `#!/bin/bash\n${sleep.command}\n` });
      const before = clone.fingerprint();
      const run = start(clone);
      await sleep.started();
      process.kill(runningPid(), "SIGKILL");
      const result = await run.result;
      expect(result).toMatchObject({
        verdict: "error",
        error: { kind: "run-died", owner: "infrastructure" },
        runId: run.runId(),
        headSha: head,
        tasks: [{ verdict: "error" }],
      });
      expect(JSON.parse(readFileSync(join(result.runDir, "result.json"), "utf8"))).toEqual(result);
      expect(clone.fingerprint()).toEqual(before);
      await list(clone);
      await until(() => sleep.count() === 0);
    });
  });

  it("takes no commit for the user's own, names its configuration, and fails what is not tested", async () => {
    const clone = makeUpstream(noAudit).clone();
    clone.commit({ ...task("t"), ...taskFiles({}, "elsewhere/t") }, "mine");
    expect(await gate(clone, { pr: undefined, head: "mine" })).toMatchObject({
      verdict: "fail",
      tasks: [{ verdict: "pass" }],
      findings: [{ rule: "task-outside" }],
      configuration: { source: "base", file: "benchgate.yaml" },
      notices: [expect.stringContaining("as a stranger's pull request")],
    });
  });

  describe("a connection that drops", () => {
    it("in mid-trial is made again, and the same run finishes with no trial or event repeated", async () => {
      const { proxy, ssh } = await throughProxy();
      const model = await heldModel();
      const run = start(benchmark().clone, { ssh, agents: ["finance-zero"] });
      await model.called();
      const pid = runningPid();
      proxy.down = true;
      proxy.cut();
      model.release();
      await until(() => proxy.connections > 2 && !existsSync(`/proc/${pid}/fd/0`));
      proxy.down = false;

      const result = await run.result;
      expect(result).toMatchObject({ error: null, verdict: "pass", runId: run.runId() });
      expect(run.notices()).toContain("dropped");
      const finished = run.events.flatMap((event) =>
        event.type === "trial-finished" ? event.trial.agent : [],
      );
      expect(finished.sort()).toEqual(["finance-zero", "nop", "oracle"]);
      expect(model.requests).toHaveLength(1);
    });

    it("before the client hears that the run has started does not start a second", async () => {
      const { proxy, ssh } = await throughProxy();
      const count = (name) => readdirSync(onServer(name)).length;
      const before = { remote: count("remote"), runs: count("runs") };
      proxy.passesReplies = () => proxy.connections > 1 || count("remote") === before.remote;
      const run = start(benchmark().clone, { ssh, dryRun: true });
      await until(() => count("runs") > before.runs);
      expect(run.events).toEqual([]);
      proxy.cut();
      expect(await run.result).toMatchObject({ error: null, tasks: [{ name: "new" }] });
      expect(count("runs")).toBe(before.runs + 1);
    });
  });

  it("queues behind another pull request's gate and says so, and replaces an older gate of its own", async () => {
    const sleep = sleeper();
    const { upstream, clone } = benchmark({ "solution/solve.sh": `#!/bin/bash\n${sleep.command}\n` });
    upstream.openPullRequest(2, { "README.md": "Changed.\n" });
    const older = start(clone);
    await sleep.started();
    const [other, cancelled] = [start(clone, { pr: 2 }), start(clone, { pr: 3 })];
    await until(() => other.notices() && cancelled.notices());
    expect(other.notices()).toContain(`waiting for the gate of pull request 1 of ${clone.path}`);
    cancelled.cancel();
    expect((await cancelled.result).error.kind).toBe("interrupted");
    expect(other.events).toHaveLength(1);

    const head = upstream.openPullRequest(1, { "README.md": "Mended.\n" });
    const newer = start(clone);
    expect((await older.result).error.kind).toBe("replaced");
    expect(sleep.count()).toBe(0);
    expect(await newer.result).toMatchObject({ verdict: "pass", headSha: head });
    expect(await other.result).toMatchObject({ verdict: "pass", pr: 2 });
  });

  describeWith([engine], "with an engine", () => {
    it("stops the run and its containers on Ctrl-C", async () => {
      server.setEnvironment(variables({ DOCKER_HOST: process.env.DOCKER_HOST }));
      const sleep = sleeper();
      const { clone } = benchmark({ "solution/solve.sh": `#!/bin/bash\n${sleep.command}\n` });
      const { child, ended } = shell(clone).start("gate", "--ssh", "--pr", "1", "-e", "docker", "--json");
      await sleep.started();
      child.kill("SIGINT");
      const { code, stdout } = await ended;
      const { error, runId } = JSON.parse(stdout);
      expect([code, error.message]).toEqual([130, "Interrupted by SIGINT."]);
      expect([sleep.count(), await containersOf(runId)]).toEqual([0, []]);
    });
  });

  /** A user whose variables name the server. */
  function shell(clone) {
    const { host, user: name, port, key, knownHosts } = server.ssh;
    return user({
      DEPLOY_HOST: host,
      DEPLOY_USER: name,
      DEPLOY_PORT: String(port),
      DEPLOY_SSH_KEY: key.replaceAll("\n", "\\n"),
      DEPLOY_KNOWN_HOSTS: knownHosts,
      DEPLOY_REPO_PATH: clone.path,
    });
  }

  describe("at a shell", () => {
    it("sends --config with the request, and refuses --plugin by name", async () => {
      const { upstream, clone } = benchmark();
      upstream.openPullRequest(1, taskFiles({}, "elsewhere/new"));
      const me = shell(clone);
      writeFiles(me.cwd, { "mine.yaml": "tasksDir: elsewhere\n", "mine.mjs": "" });
      const args = ["gate", "--ssh", "--pr", "1", "--dry-run"];
      const { document } = await me.json(...args, "--config", "mine.yaml");
      expect(document.tasks).toMatchObject([{ path: "elsewhere/new" }]);
      const refused = await me.run(...args, "--plugin", "./mine.mjs");
      expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("--plugin ./mine.mjs") });
    });

    it("doctor reports what a non-interactive login sees", async () => {
      const { upstream, clone } = benchmark();
      server.setEnvironment("GEMINI_API_KEY=made-up-key\n");
      const me = user({ ANTHROPIC_API_KEY: "made-up-key-of-the-client" });
      writeFiles(me.cwd, { pins: server.ssh.knownHosts });
      const { code, document } = await me.json(
        ...["doctor", "--ssh", "deploy@127.0.0.1", "--ssh-port", String(server.ssh.port)],
        ...["--ssh-key", server.keyFile, "--known-hosts", "pins", "--repo", clone.path, "-e", "local"],
      );
      const said = Object.fromEntries(
        document.diagnoses.map((it) => [it.subject, `${it.status}: ${it.message}`]),
      );
      expect(said).toMatchObject({
        ssh: "ok: Logged in as deploy@127.0.0.1.",
        node: expect.stringContaining(onServer("builds")),
        repository: expect.stringContaining(`ok: Pull requests come from ${upstream.path}`),
        "finance-zero": expect.stringContaining("ok: It uses GEMINI_API_KEY"),
        "claude-code": expect.stringMatching(/no key.*\/etc\/environment/s),
        "sandbox local": expect.stringContaining("ok: It works. Each sandbox has its own ports"),
      });
      expect(code).toBe(0);

      const wrong = await client().doctor({ ssh: server.ssh, repo: "missing", sandbox: "local" });
      expect(wrong.ok).toBe(false);
      expect(wrong.diagnoses).toContainEqual(
        expect.objectContaining({ subject: "repository", status: "error" }),
      );
    });
  });
});
