import { execFile, execFileSync } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startScriptedModel } from "@benchgate/testing";
import { built, projectRoot, user } from "#test/cli";
import { LEAST_AUDIT, OWN_IMAGE, taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine, namespaces, program } from "#test/needs";
import { sleeper } from "#test/processes";
import { fleet, journal, PLUGIN, servers, until, WAITING, waitingTask, wake } from "./fleet.js";
import { tlsFront } from "./tls-front.js";

const outcomes = ({ trials }) =>
  trials.map(({ agent, reward, status, error }) => `${agent} ${reward ?? error?.kind ?? status}`);
const answering = (n) => ({ text: `\`\`\`python\nopen("/app/answer.txt", "w").write("${n}")\n\`\`\`` });
const textUnder = (dir) =>
  readdirSync(dir, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(dir, name)).isFile())
    .map((name) => readFileSync(join(dir, name), "latin1"))
    .join("\n");

async function model(script) {
  const started = await startScriptedModel({ script });
  onTestFinished(() => started.close());
  const { GEMINI_API_KEY, GOOGLE_GEMINI_BASE_URL } = started.env;
  return { requests: started.requests, env: { GEMINI_API_KEY, GOOGLE_GEMINI_BASE_URL } };
}

describeWith([servers, namespaces, engine], "a fleet", () => {
  it("gates with base images and an audit, on the workers' keys, which the pull request cannot read", async () => {
    const { flags, worker, client } = await fleet();
    const { env } = await model(() => answering(41));
    const image = process.env.BENCHGATE_TEST_IMAGE;
    const upstream = makeUpstream({
      "benchgate.yaml": `${LEAST_AUDIT}gate: { variables: [GEMINI_API_KEY, SHARED] }\nimages: { base: { build: { dockerfile: base/Dockerfile } } }\n`,
      "base/Dockerfile": `FROM ${image}\nCOPY data/solve /usr/bin/solve\n`,
      "data/solve": { executable: "#!/bin/sh\necho 42 > /app/answer.txt\n" },
    });
    const reads = ["GEMINI_API_KEY", "SHARED", "OTHER"].map((name) => `${name} = "\${${name}:-unset}"`);
    const files = {
      "task.toml": `[solution.env]\n${reads.join("\n")}\n`,
      "environment/Dockerfile": "FROM base\nWORKDIR /app\n",
      "solution/solve.sh": '#!/bin/bash\n[ "$GEMINI_API_KEY $SHARED $OTHER" = "unset yes unset" ] && solve\n',
    };
    upstream.openPullRequest(1, taskFiles(files, "tasks/t"));
    await worker(["--allow-variable", "SHARED", "--allow-variable", "OTHER"], {
      ...env,
      SHARED: "yes",
      OTHER: "no",
    });

    const { document, stderr } = await client.json(
      "gate",
      "--repo",
      upstream.path,
      "--pr",
      "1",
      "-e",
      "docker",
      ...flags,
    );
    const [task] = document.tasks;
    expect([document.verdict, outcomes(task)], stderr).toEqual([
      "pass",
      ["oracle 1", "nop 0", "finance-zero 0", "claude-code skipped", "claude-code skipped"],
    ]);
    expect(task.audit).toMatchObject({ oracleRewards: [1, 1], nopReward: 0 });
    expect(readdirSync(join(document.runDir, "audit"))).toHaveLength(1);
    expect(textUnder(client.home)).not.toContain(env.GEMINI_API_KEY);
  });

  it("holds one budget across workers and across a resume", async () => {
    const { flags, worker, client } = await fleet();
    const usage = { inputTokens: 10, outputTokens: 30_000 };
    const { env, requests } = await model(() => ({ ...answering(42), usage }));
    // A request costs $0.60, and reserves $0.74.
    const yaml = (usd) =>
      `prices: { gemini-3-flash-preview: { input: 0, output: 20 } }\nbudget: { runUsd: ${usd} }\n`;
    writeFiles(client.cwd, { ...taskFiles({}, "t"), "benchgate.yaml": yaml(1.5) });
    await Promise.all([worker(["-n", "2"], env), worker(["-n", "2"], env)]);
    const first = await client.json(
      "run",
      "-p",
      "t",
      "-a",
      "one-shot",
      "-k",
      "4",
      "-e",
      "local",
      "--job-name",
      "j",
      ...flags,
    );
    const [scored, spent] = ["finance-zero 1", "finance-zero budget-spent"];
    expect([outcomes(first.document).sort(), requests.length], first.stderr).toEqual([
      [scored, scored, spent, spent],
      2,
    ]);

    writeFiles(client.cwd, { "benchgate.yaml": yaml(2.1) });
    const alone = await client.json("run", "-p", "t", "-a", "one-shot", "-k", "4", "--job-name", "j");
    expect(alone.document.error).toMatchObject({
      kind: "job-changed",
      message: expect.stringContaining("runs on workers"),
    });
    const second = await client.json("resume", "jobs/j");
    expect([outcomes(second.document).sort(), requests.length], second.stdout).toEqual([
      [scored, scored, scored, spent],
      3,
    ]);
  });

  it("runs only what fits a worker, retries only our failures, and spreads parity", async () => {
    const { flags, worker, client } = await fleet({ env: { TOY_TASK: "toy.json" } });
    const args = ["-n", "4", "--cpus", "3", "--plugin", PLUGIN];
    await Promise.all([worker(args), worker(args)]);

    const sized = journal();
    const large = (name) => waitingTask(name, { journal: sized.journal, until: sized.until }, "cpus = 2");
    writeFiles(client.cwd, { ...large("a"), ...large("b"), ...large("c") });
    const job = client.json("run", "-p", "tasks", ...WAITING, "-e", "local", ...flags);
    await until(() => sized.starts().length >= 2);
    writeFileSync(sized.until, "");
    expect(outcomes((await job).document)).toEqual(["wait 1", "wait 1", "wait 1"]);
    const steps = (name) =>
      sized.lines().flatMap((line) => (line.endsWith(name) ? [line.split(" ")[0]] : []));
    expect([steps("w1").join(), steps("w2").join()].sort()).toEqual(["start,end", "start,end,start,end"]);

    const failing = journal();
    const broken = (fail) => waitingTask(fail, { journal: failing.journal, fail });
    const other = writeFiles(tempFolder(), { ...broken("task"), ...broken("infrastructure") });
    const failed = await client.json("run", "-p", join(other, "tasks"), ...WAITING, ...flags);
    expect(failed.document.trials.map(({ error }) => error.message)).toEqual([
      expect.stringMatching(/^On the worker \S+: It broke/),
      "It broke.",
    ]);
    expect(
      failing
        .starts()
        .map((line) => line.split(" ")[1])
        .sort(),
    ).toEqual(["infrastructure", "infrastructure", "task"]);

    // Both instances are on workers at once, though upstream takes one at a time.
    const nap = sleeper();
    const tests = `#!/bin/bash\n${nap.command}\n[ "$(cat /app/answer.txt)" = 42 ] && echo 1 > /logs/verifier/reward.txt\n`;
    const toy = JSON.stringify(taskFiles({ "tests/test.sh": tests }));
    writeFiles(client.cwd, { "toy.json": toy, "right/answer.txt": "42", "benchgate.yaml": OWN_IMAGE });
    const parity = client.json(
      "parity",
      "toy",
      "--run",
      "right",
      "-e",
      "local",
      "--plugin",
      PLUGIN,
      ...flags,
    );
    await nap.started(2);
    wake(nap);
    expect((await parity).document).toMatchObject({
      ok: true,
      comparisons: [{ outcome: "agree" }, { outcome: "agree" }],
    });
  });

  it("refuses by name a worker that lacks a plugin, cannot start sandboxes or has another version", async () => {
    const { flags, worker, client } = await fleet({ timeoutSec: 3 });
    writeFiles(client.cwd, waitingTask("a"));
    const refusal = async (...more) => {
      const { document } = await client.json("run", "-p", "tasks", ...flags, ...more);
      return (document.error ?? document.trials[0].error).message;
    };
    const plain = await worker();
    expect(await refusal(...WAITING)).toContain(`${plain.name} lacks the plugin "waiting"`);
    plain.child.kill("SIGTERM");
    await plain.ended;

    const broken = await worker(["--plugin", PLUGIN], { EMPTY_IS_BROKEN: "1" });
    expect(await refusal(...WAITING)).toMatch(
      new RegExp(`^The worker ${broken.name} cannot take the job. .*The empty sandbox is broken here.$`),
    );

    const older = mkdtempSync(join(projectRoot, "tmp/older-"));
    onTestFinished(() => rmSync(older, { recursive: true }));
    execFileSync("sh", ["-c", 'cp -r "$0"/*.js "$0/chunks" "$1"', dirname(built()), older]);
    const { version } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
    for (const name of readdirSync(join(older, "chunks"))) {
      const file = join(older, "chunks", name);
      writeFileSync(file, readFileSync(file, "utf8").replaceAll(JSON.stringify(version), '"0.0.1"'));
    }
    const { stderr } = await runFrom(older, client.cwd, "run", "-p", "tasks", ...WAITING, ...flags);
    expect(stderr).toContain(`${broken.name} runs benchgate ${version}, and this is 0.0.1`);
  });
});

describeWith([servers, program("openssl")], "a fleet behind TLS", () => {
  it("takes the server's authority and an API key from Temporal's variables, and says when the key is bad", async () => {
    const { server, flags, worker, client } = await fleet();
    const front = await tlsFront(server.address, "made-up-key");
    const env = {
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: front.authority,
      TEMPORAL_TLS_SERVER_NAME: "localhost",
      TEMPORAL_API_KEY: "made-up-key",
    };
    const tls = ["--temporal", front.address];
    const job = [
      "run",
      "-p",
      join(writeFiles(client.cwd, waitingTask("a")), "tasks"),
      ...WAITING,
      ...flags,
      ...tls,
    ];
    const [, bad] = await Promise.all([
      worker([...tls, "--plugin", PLUGIN], env),
      user({ ...env, TEMPORAL_API_KEY: "wrong" }).run(...job),
    ]);
    expect(bad).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/refused the credentials.*Check TEMPORAL_API_KEY/),
    });
    expect(outcomes((await user(env).json(...job)).document)).toEqual(["wait 1"]);
  });
});

it("names the packages to install, and needs none of them without --temporal", async () => {
  const root = tempFolder({ "package.json": '{ "type": "module" }', ...waitingTask("a") });
  cpSync(dirname(built()), join(root, "dist"), { recursive: true });
  mkdirSync(join(root, "node_modules"));
  for (const name of readdirSync(join(projectRoot, "node_modules"))) {
    if (!["@temporalio", "@aws-sdk"].includes(name))
      symlinkSync(join(projectRoot, "node_modules", name), join(root, "node_modules", name));
  }
  const run = (...args) => runFrom(join(root, "dist"), root, ...args);
  const flags = ["--temporal", "127.0.0.1:1", "--store", "store"];
  expect(
    await Promise.all([
      run("run", "-p", "tasks", ...WAITING),
      run("run", "-p", "tasks", ...flags),
      run("worker", ...flags),
      run("gate", "--pr", "1", "--repo", "/srv/bench", "--ssh", "nobody@127.0.0.1", ...flags),
      run("run", "-p", "tasks", "--store", "store"),
    ]),
  ).toMatchObject([
    { code: 0 },
    { code: 2, stderr: expect.stringContaining("npm install @temporalio/client @temporalio/envconfig\n") },
    { code: 2, stderr: expect.stringContaining("@temporalio/worker") },
    { code: 2, stderr: expect.stringContaining("--temporal and --ssh do not go together") },
    { code: 2, stderr: expect.stringContaining("needs both --temporal") },
  ]);
});

/** Runs another copy of the build. */
function runFrom(dist: string, cwd: string, ...args: string[]) {
  return new Promise<{ code: unknown; stderr: string }>((resolve) =>
    execFile(process.execPath, [join(dist, "cli.js"), ...args], { cwd }, (error, _stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stderr }),
    ),
  );
}
