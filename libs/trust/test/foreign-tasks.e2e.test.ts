import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { built, providers, user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine, namespaces, program } from "#test/needs";
import { fleet, PLUGIN, servers, waitingTask } from "../../fleet/test/fleet.js";

const HOST = {
  ANTHROPIC_API_KEY: "made-up-key",
  ALIAS: "made-up-key",
  REGION: "north",
  TEAM: "red",
  MINE: "mine",
};
const COMPOSE = "environment/docker-compose.yaml";
const outcomes = ({ trials }) => trials.map(({ reward, error }) => error?.kind ?? reward);

/** A task whose oracle scores only if the variables that it asks for have these values. */
function expecting(values, prefix) {
  const names = Object.keys(values);
  const seen = names.map((name) => `$${name}`).join(",");
  const files = {
    "task.toml": `[environment.env]\n${names.map((name) => `${name} = "\${${name}:-none}"\n`).join("")}`,
    "solution/solve.sh": `#!/bin/bash\n[ "${seen}" = "${Object.values(values).join(",")}" ] && echo $ANSWER > /app/answer.txt\n`,
    "environment/Dockerfile": `${taskFiles()["environment/Dockerfile"]}ENV ANSWER=42\n`,
  };
  return taskFiles(files, prefix);
}

for (const { sandbox, needs } of providers) {
  describeWith(needs, `tasks from git, on ${sandbox}`, () => {
    it("read only what was allowed or confirmed, beside a task of the user's own, and after resume", async () => {
      const theirs = { ANTHROPIC_API_KEY: "none", ALIAS: "none", REGION: "north", TEAM: "red" };
      const files = expecting(theirs, "tasks/t");
      const test = `#!/bin/bash\n[ "$(cat /app/answer.txt) $GIVEN" = "42 mine" ] && echo 1 > /logs/verifier/reward.txt\n`;
      const upstream = makeUpstream({ ...files, "tasks/t/tests/test.sh": test });
      const me = user(HOST);
      writeFiles(me.cwd, {
        ...expecting({ ANTHROPIC_API_KEY: "made-up-key" }, "own"),
        "job.yaml": `datasets: [{ repo: "file://${upstream.path}" }]\ntasks: [{ path: own }]\n`,
      });
      const flags = ["-e", sandbox, "-y", "--allow-variable", "REGION", "--ve", "GIVEN=${MINE}"];
      const { document, stderr } = await me.json("run", "-c", "job.yaml", ...flags);
      expect(outcomes(document), stderr).toEqual([1, 1]);
      expect(stderr).toContain("in place of these variables of yours: ANTHROPIC_API_KEY, ALIAS.");

      rmSync(join(document.jobDir, document.trials[0].name), { recursive: true });
      expect(outcomes((await me.json("resume", document.jobDir)).document)).toEqual([1, 1]);
    });
  });
}

describe("other people's tasks", () => {
  /** Starts a job with a dead engine, so that it ends once its variables are settled. */
  function start(files, options = {}, config = "{}") {
    const upstream = makeUpstream(taskFiles(files, "tasks/t"));
    const env = { ...process.env, ...HOST, DOCKER_HOST: `unix://${tempFolder()}/none.sock` };
    const benchgate = createBenchgate({
      cwd: tempFolder({ "benchgate.yaml": config }),
      home: tempFolder(),
      env,
    });
    const overrides = [`datasets=[{ repo: "file://${upstream.path}" }]`, ...(options.overrides ?? [])];
    return benchgate
      .run({ ...options, overrides })
      .catch(({ kind }) => (kind === "engine-unreachable" ? "starts" : kind));
  }
  const needing = (name) => ({ "task.toml": `[verifier.env]\nX = "\${${name}}"\n` });
  const main = (text) => ({ [COMPOSE]: `services:\n  main:\n    ${text}\n` });
  const server =
    '[[environment.mcp_servers]]\nname = "s"\nurl = "http://s"\nheaders = { A = "Bearer ${REGION}" }\n';

  it.each([
    ["a template", needing("REGION")],
    ["an MCP header", { "task.toml": server }],
    ["Compose's interpolation", main('environment: { X: "${REGION}" }')],
    ["a name under Compose's environment", main("environment: [REGION]")],
    ["a build argument", main("build: { context: ., args: [REGION] }")],
    ["an env file", { ...main("env_file: vars"), "environment/vars": "X=${REGION}\n" }],
  ])("do not start if %s needs a variable that is not allowed", async (_route, files) => {
    expect(await start(files)).toBe("variable-not-allowed");
    expect(await start(files, {}, "allowVariables: [REGION]")).toBe("starts");
  });

  it("get a model's key by name or from a question, and never from yes", async () => {
    const files = needing("ANTHROPIC_API_KEY");
    const asked = [];
    expect(await start(files, { yes: true })).toBe("variable-not-allowed");
    expect(await start(files, { confirmVariables: () => false })).toBe("variable-not-allowed");
    expect(await start(files, { confirmVariables: (names) => asked.push(names) > 0 })).toBe("starts");
    expect(await start(files, { allowVariables: ["ANTHROPIC_API_KEY"] })).toBe("starts");
    expect(asked).toEqual([["ANTHROPIC_API_KEY"]]);
  });

  it("cannot read a variable just because the job passes it on", async () => {
    const overrides = ['verifier.env.X="${REGION}"'];
    expect(await start(needing("REGION"), { overrides })).toBe("starts");
    const other = { "task.toml": '[environment.env]\nY = "${REGION:-}"\n' };
    expect(await start(other, { overrides })).toBe("variable-not-allowed");
  });

  it("need the network guard, also after resume, and the user's own in that job do not", async () => {
    const upstream = makeUpstream(waitingTask("theirs"));
    const cwd = tempFolder(waitingTask("own"));
    const benchgate = createBenchgate({ cwd, home: tempFolder(), plugins: [PLUGIN] });
    const overrides = [`datasets=[{ repo: "file://${upstream.path}" }, { path: tasks }]`];
    // That provider cannot hold the guard.
    const job = await benchgate.run({ overrides, agent: "wait", sandbox: "empty" });
    expect(outcomes(job)).toEqual(["cannot-guard", 1]);
    expect(outcomes(await benchgate.resume({ jobDir: job.jobDir }))).toEqual(["cannot-guard", 1]);
  });

  it("include those of a checkout with someone else's commits, and not of the user's own branch", async () => {
    const upstream = makeUpstream();
    upstream.openPullRequest(1, taskFiles(needing("REGION"), "tasks/t"));
    const clone = upstream.clone();
    const env = { ...process.env, ...HOST, DOCKER_HOST: `unix://${tempFolder()}/none.sock` };
    const benchgate = createBenchgate({ cwd: clone.path, home: tempFolder(), env });
    const kinds = (trust = false) =>
      Promise.all(
        [
          benchgate.run({ path: "tasks", trust }),
          benchgate.audit({ path: "tasks", trust }),
          benchgate.score({ task: "tasks/t", submission: "tasks", trust }),
        ].map((call) => call.catch(({ kind }) => kind)),
      ).then((all) => [...new Set(all)]);
    clone.git("fetch", "--quiet", "origin", "pull/1/head:pr");
    clone.git("checkout", "--quiet", "pr");
    clone.git("commit", "--quiet", "--allow-empty", "-m", "Mine, on top of theirs");
    expect([await kinds(), await kinds(true)]).toEqual([["variable-not-allowed"], ["engine-unreachable"]]);

    clone.git("checkout", "--quiet", "-b", "mine", "main");
    writeFiles(clone.path, taskFiles(needing("REGION"), "tasks/t"));
    clone.git("add", ".");
    clone.git("commit", "--quiet", "-m", "Mine");
    upstream.commit({ "README.md": "Moved on.\n" });
    clone.git("pull", "--quiet", "--rebase", "origin", "main");
    expect(await kinds()).toEqual(["engine-unreachable"]);
  });
});

describeWith([servers, namespaces], "a fleet", () => {
  it("tells tasks from git from the user's own in one job", async () => {
    const { flags, worker, client } = await fleet();
    const upstream = makeUpstream(expecting({ REGION: "none", TEAM: "red" }, "tasks/t"));
    writeFiles(client.cwd, {
      ...expecting({ REGION: "north" }, "own"),
      "job.yaml": `datasets: [{ repo: "file://${upstream.path}" }]\ntasks: [{ path: own }]\n`,
    });
    await worker(["--allow-variable", "REGION", "--allow-variable", "TEAM"], HOST);
    const { document, stderr } = await client.json(
      ..."run -c job.yaml -e local --allow-variable TEAM".split(" "),
      ...flags,
    );
    expect(outcomes(document), stderr).toEqual([1, 1]);
  });
});

describeWith([program("script")], "a user at a terminal", () => {
  it.each([
    ["y", "No container engine answers"],
    ["", "need these variables of yours: REGION"],
  ])("is asked, and answers %j", (answer, ending) => {
    const upstream = makeUpstream(taskFiles({ "task.toml": '[verifier.env]\nX = "${REGION}"\n' }, "tasks/t"));
    const cwd = tempFolder();
    const env = { ...process.env, ...HOST, BENCHGATE_HOME: cwd, DOCKER_HOST: `unix://${cwd}/none.sock` };
    const command = `${process.execPath} ${built()} run --repo file://${upstream.path}`;
    const shown = execFileSync("script", ["-qc", command, "/dev/null"], {
      cwd,
      env,
      input: `${answer}\n`,
      encoding: "utf8",
    });
    expect(shown).toMatch(new RegExp(`REGION\\s+Give them\\?[^]*${ending}`));
  });
});

describeWith([engine], "a checked-out pull request", () => {
  it("gets no file of the host through a mount or a link", async () => {
    const host = tempFolder({ "answer.txt": "42\n" });
    const copying = (from) => `#!/bin/bash\ncp ${from}/answer.txt /app/\n`;
    const mount = {
      [COMPOSE]: `services: { main: { volumes: ["${host}:/host"] } }\n`,
      "solution/solve.sh": copying("/host"),
    };
    const upstream = makeUpstream();
    upstream.openPullRequest(1, {
      ...taskFiles(mount, "tasks/a"),
      ...taskFiles(
        { "solution/solve.sh": copying("/solution/host"), "solution/host": { link: host } },
        "tasks/b",
      ),
    });
    const clone = upstream.clone();
    clone.git("pull", "--quiet", "origin", "pull/1/head");
    const { trials } = await createBenchgate({ cwd: clone.path, home: tempFolder() }).run({ path: "tasks" });
    expect(outcomes({ trials })).toEqual(["compose-not-allowed", "task-invalid"]);
  });
});

describeWith([namespaces], "a stored job of tasks from git", () => {
  it("is foreign without a mark, and its shared files name no folder of the cache", async () => {
    const upstream = makeUpstream({
      ...expecting({ REGION: "north" }, "tasks/a"),
      ...taskFiles({ "task.toml": "unknown = 1\n" }, "tasks/deep/b"),
    });
    const home = tempFolder();
    const benchgate = createBenchgate({ cwd: tempFolder(), home, env: { ...process.env, ...HOST } });
    const overrides = [`datasets=[{ repo: "file://${upstream.path}" }]`];
    const { jobDir, trials } = await benchgate.run({ overrides, sandbox: "local", yes: true });

    const written = await benchgate.view({ path: jobDir, compare: jobDir, csv: "t.csv", junit: "t.xml" });
    for (const file of [written.report, written.csv, written.junit]) {
      const text = readFileSync(file, "utf8");
      expect(
        [text.includes("tasks/deep/b"), text.includes(home), /git-[0-9a-f]{12}/.test(text)],
        file,
      ).toEqual([true, false, false]);
    }
    const copy = await benchgate
      .audit({
        path: trials[0].taskPath,
        trust: true,
        confirmVariables: () => Promise.reject(new Error("Asked.")),
      })
      .catch(String);
    expect(copy).toContain("Asked.");

    // As release 0.1.0 stored a job that had fallen back to local.
    const file = join(jobDir, "benchgate.json");
    const { request, ...manifest } = JSON.parse(readFileSync(file, "utf8"));
    const tasks = request.tasks.map(({ dir, dataset }) => ({ dir, dataset }));
    const old = {
      ...request,
      tasks,
      allowedVariables: undefined,
      config: { ...request.config, sandbox: "auto" },
    };
    writeFileSync(file, JSON.stringify({ ...manifest, withheld: undefined, request: old }));
    await expect(benchgate.resume({ jobDir })).rejects.toThrow("-e local");
    await expect(benchgate.resume({ jobDir, sandbox: "local" })).rejects.toThrow("--allow-variable REGION");
    expect(
      outcomes(await benchgate.resume({ jobDir, sandbox: "local", allowVariables: ["REGION"] })),
    ).toEqual([1, 1]);
  });
});
