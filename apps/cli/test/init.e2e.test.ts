import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { initOutputSchema, initRepository, initTask } from "../src/init/index.js";
import { createBenchgate } from "@benchgate/platform";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { built, projectRoot, user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { REPOSITORY, startGitHub, TOKEN } from "#test/github";
import { describeWith, githubDescription, namespaces, service } from "#test/needs";

const WORKFLOW = ".github/workflows/benchgate.yml";
const ACTION = "acme/benchgate@main";
const read = (...path) => readFileSync(join(...path), "utf8");

describe("init", () => {
  it("fills the placeholder of a workflow that it wrote before", async () => {
    const cwd = tempFolder({ ".git/HEAD": "" });
    await initRepository({ cwd });
    expect((await initRepository({ cwd })).notices.join()).toContain("cannot run yet");
    await initRepository({ cwd, action: ACTION });
    expect(read(cwd, WORKFLOW)).not.toContain("OWNER/");
  });

  it("lists the secrets, and says plainly that the Action's name is a placeholder", async () => {
    const { code, stdout } = await user().run("init");
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /written +benchgate\.yaml[^]*DEPLOY_SSH_KEY[^]*cannot run yet: OWNER\/benchgate@REF/,
    );
  });

  it("writes at the repository's root, and keeps a file that exists unless forced", async () => {
    const root = tempFolder({ ".git/HEAD": "", "benchgate.yaml": "mine: [", "sub/file": "" });
    const options = { cwd: join(root, "sub"), action: ACTION };
    expect((await initRepository(options)).files).toEqual([
      { path: "../benchgate.yaml", status: "kept" },
      { path: `../${WORKFLOW}`, status: "written" },
    ]);
    expect(read(root, "benchgate.yaml")).toBe("mine: [");
    await initRepository({ ...options, force: true });
    expect(read(root, "benchgate.yaml")).toContain("tasksDir: tasks");
  });

  it("writes a workflow in which only an authorised command joins a concurrency group, and no script runs", async () => {
    const cwd = tempFolder();
    const { secrets } = await initRepository({ cwd, action: ACTION });
    const text = read(cwd, WORKFLOW);
    const { concurrency, permissions, jobs } = parse(text);
    expect([concurrency, jobs.authorise.concurrency, permissions]).toEqual([undefined, undefined, {}]);
    expect(jobs.gate).toMatchObject({ needs: "authorise", concurrency: { "cancel-in-progress": true } });
    expect(Object.values(jobs).flatMap(({ steps }) => steps.map(({ uses }) => uses))).toEqual([
      ACTION,
      ACTION,
      ACTION,
    ]);
    expect(JSON.stringify([jobs.authorise, jobs["free-stages"]])).not.toContain("secrets.");
    expect(text.match(/(?<=secrets\.)\w+/g).sort()).toEqual(secrets.map(({ name }) => name).sort());
  });

  it("refuses a name that is no action or no task", async () => {
    const cwd = tempFolder();
    await expect(initRepository({ cwd, action: "acme/benchgate" })).rejects.toThrow("OWNER/benchgate@REF");
    for (const name of ["", "../t", "/t", ".git", "a b"])
      await expect(initTask({ cwd, name })).rejects.toThrow("no name for a task");
  });

  it("writes a task in the configured folder, and does not overwrite it unless forced", async () => {
    const me = user();
    writeFiles(me.cwd, { "benchgate.yaml": "tasksDir: bench", "bench/t/instruction.md": "Mine." });
    expect([(await me.run("init", "task", "t")).code, read(me.cwd, "bench/t/instruction.md")]).toEqual([
      2,
      "Mine.",
    ]);
    const { document } = await me.json("init", "task", "t", "--force");
    expect(initOutputSchema.parse(document).files).toContainEqual({
      path: "bench/t/instruction.md",
      status: "written",
    });
  });
});

describe("action.yml", () => {
  it("hands every input over in a variable, and puts no expression in a script", () => {
    const { inputs, runs } = parse(read(projectRoot, "action.yml"));
    for (const name of Object.keys(inputs))
      expect(runs.steps[1].env[`INPUT_${name.toUpperCase().replaceAll("-", "_")}`]).toBe(
        `\${{ inputs.${name} }}`,
      );
    expect(runs.steps.filter(({ run }) => run.includes("${{"))).toEqual([]);
  });
});

describeWith([namespaces], "what init writes", () => {
  it("passes the gate with no finding", async () => {
    const clone = makeUpstream().clone();
    await initRepository({ cwd: clone.path });
    clone.git("add", ".");
    clone.git("commit", "-m", "Set up");
    clone.git("switch", "-c", "topic");
    await initTask({ cwd: clone.path, name: "group/new-task" });
    clone.git("add", ".");
    clone.git("commit", "-m", "Add a task");
    const benchgate = createBenchgate({ cwd: clone.path, home: tempFolder() });
    expect(await benchgate.gate({ head: "topic", base: "main", sandbox: "local" })).toMatchObject({
      verdict: "pass",
      tasks: [{ path: "tasks/group/new-task", findings: [] }],
    });
  });
});

describeWith(
  [service("act and actionlint", "BENCHGATE_TEST_WORKFLOWS"), namespaces, githubDescription],
  "the workflow of init",
  () => {
    function run(program, args, cwd) {
      const PATH = `${process.env.PATH}:${process.env.BENCHGATE_TEST_WORKFLOWS}`;
      const env = { ...process.env, PATH, ACT_DISABLE_VERSION_CHECK: "1" };
      return promisify(execFile)(program, args, { cwd, env }).catch((error) => error);
    }

    /** The Action as its first step leaves it, since a test may download nothing. */
    function installedAction() {
      const folder = tempFolder();
      mkdirSync(join(folder, "apps/action"), { recursive: true });
      for (const file of ["action.yml", "package.json", "apps/action/install.sh"])
        cpSync(join(projectRoot, file), join(folder, file));
      cpSync(dirname(built()), join(folder, "dist"), { recursive: true });
      symlinkSync(join(projectRoot, "node_modules"), join(folder, "node_modules"));
      return folder;
    }

    it("satisfies actionlint, which checks its inputs and outputs against action.yml", async () => {
      const { path } = makeUpstream().clone();
      await initRepository({ cwd: path, action: ACTION });
      writeFiles(path, {
        "local/action.yml": read(projectRoot, "action.yml"),
        ".github/workflows/local.yml": read(path, WORKFLOW).replaceAll(ACTION, "./local"),
      });
      expect(await run("actionlint", [], path)).toEqual({ stdout: "", stderr: "" });
      expect(await run("shellcheck", ["apps/action/install.sh"], projectRoot)).toEqual({
        stdout: "",
        stderr: "",
      });
    });

    it("gates a maintainer's command under act, and skips the gate's job for a reader's", async () => {
      const hub = await startGitHub({ "benchgate.yaml": "sandbox: local" });
      const sha = hub.push(1, taskFiles({}, "tasks/t"));
      const { path } = hub.upstream.clone();
      await initRepository({ cwd: path, action: ACTION });
      const action = installedAction();
      const variables = {
        GITHUB_API_URL: hub.url,
        GITHUB_SERVER_URL: hub.url,
        GITHUB_REPOSITORY: REPOSITORY,
        BENCHGATE_HOME: tempFolder(),
      };
      const act = (event) =>
        run(
          "act",
          [
            ...["issue_comment", "--eventpath", join(tempFolder({ event: JSON.stringify(event) }), "event")],
            ...["--platform", "ubuntu-latest=-self-hosted", "--local-repository", `${ACTION}=${action}`],
            ...[
              "--action-offline-mode",
              "--no-cache-server",
              "--artifact-server-addr",
              "127.0.0.1",
              "--cache-server-addr",
              "127.0.0.1",
            ],
            ...["--secret", `GITHUB_TOKEN=${TOKEN}`],
            ...Object.entries(variables).flatMap((pair) => ["--env", pair.join("=")]),
          ],
          path,
        );

      const reader = await act(hub.comment(1, "/test-deploy", { login: "reader" }));
      expect(reader.stdout + reader.stderr).toContain("reader has no write access");
      expect(reader.stdout).not.toContain("benchgate/gate");

      const event = hub.comment(1, 'Fine by me; $(exit 1) "\n/test-deploy');
      const { code, stdout } = await act(event);
      expect(code, stdout).toBeUndefined();
      expect(hub.ours()).toMatchObject([{ body: expect.stringMatching(`✅ pass[^]*${sha}`) }]);
      expect(hub.reactions(event)).toEqual(["eyes", "rocket"]);
    });
  },
);
