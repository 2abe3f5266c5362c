import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { z } from "zod";
import { createBenchgate } from "@benchgate/platform";
import { PLUGIN_API_VERSION } from "@benchgate/registry";
import { sandboxPlugin } from "@benchgate/sandbox";
import { digestOf } from "@benchgate/task";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, engine, namespaces } from "#test/needs";

const read = (...path) => readFileSync(join(...path), "utf8");
const allText = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .flatMap((entry) => (entry.isFile() ? read(entry.parentPath, entry.name) : []))
    .join("\n");
const url = (password, host = "db.test") => `postgres://app:${password}@${host}/app`;

const HOST = {
  GH_PAT: "hush-of-github",
  DB_PASS: "hush42",
  DATABASE_URL: url("hush-of-url"),
  TOKENIZER: "bert-base-uncased",
  AUTHOR: "The Benchmark Team",
};
const PRINT = `printf '%s\\n' ${Object.keys(HOST)
  .map((name) => `"$${name}"`)
  .join(" ")}`;
const TASK = {
  "task.toml": `artifacts = ["/app/out.txt"]\n${taskFiles({}, "t")["t/task.toml"]}\n[solution.env]\n${Object.keys(
    HOST,
  )
    .map((name) => `${name} = "\${${name}}"\n`)
    .join("")}`,
  "solution/solve.sh": `#!/bin/bash\n${PRINT} | tee /app/out.txt\necho 42 > /app/answer.txt\n`,
};

/** An agent that logs what it was given. */
function setUp(files) {
  const [cwd, home, seen] = [tempFolder(files), tempFolder(), []];
  const spy = {
    name: "spy",
    description: "Logs its options and servers",
    options: z.looseObject({}),
    create: (_, options) => ({
      version: "1",
      async run({ sandbox, task }) {
        const given = {
          options,
          servers: task.environment.mcpServers.map(({ url, args }) => ({ url, args })),
        };
        seen.push(given);
        await sandbox.exec({
          command: ["sh", "-c", 'echo "$1" > /logs/agent/given', "sh", JSON.stringify(given)],
        });
        return { marks: [] };
      },
    }),
  };
  const local = sandboxPlugin.sandboxes.find(({ name }) => name === "local");
  const hosted = { ...spy, create: (services, options) => (seen.push(options), local.create(services)) };
  const plugins = [{ name: "spy", apiVersion: PLUGIN_API_VERSION, agents: [spy], sandboxes: [hosted] }];
  const having = (env) => createBenchgate({ cwd, home, plugins, env: { ...process.env, ...env } });
  return { cwd, home, seen, having };
}

for (const [sandbox, need] of [
  ["local", namespaces],
  ["docker", engine],
])
  describeWith([need], `secrets on ${sandbox}`, () => {
    it("are hidden and may be replaced, while other values are kept and may not", async () => {
      const { having } = setUp(taskFiles(TASK, "t"));
      const output = await having(HOST).run({ path: "t", sandbox });
      const { jobDir, trials } = output;
      expect(trials[0].reward).toBe(1);
      expect(allText(jobDir) + JSON.stringify(output)).not.toContain("hush");
      expect(allText(join(jobDir, trials[0].name, "artifacts"))).toContain(
        `redacted:GH_PAT\nredacted:DB_PASS\n${url("redacted:DATABASE_URL")}\nbert-base-uncased\nThe Benchmark Team\n`,
      );

      const resume = (env) => having({ ...HOST, ...env }).resume({ jobDir });
      const replaced = { GH_PAT: "another", DB_PASS: "another", DATABASE_URL: url("another") };
      expect((await resume(replaced)).trials[0].reward).toBe(1);
      await expect(
        resume({ TOKENIZER: "gpt2", AUTHOR: "Others", DATABASE_URL: url("hush-of-url", "other.test") }),
      ).rejects.toThrow(/DATABASE_URL} changed.\n.*TOKENIZER} changed.\n.*AUTHOR} changed/);
    });
  });

describeWith([namespaces], "the secrets that a job spells out", () => {
  it("reach the agent, are stored nowhere, and are asked for by resume", async () => {
    const kwargs = {
      aws_secret_access_key: "hush-of-aws",
      llm: { base: url("hush-of-base"), max_tokens: 4096 },
    };
    const server = {
      name: "db",
      url: "https://mcp.test/?token=hush-of-server",
      args: ["--api-key", "hush-of-flag"],
    };
    const agents = [
      { name: "spy", kwargs, mcp_servers: [server], env: { DB_PASS: "hush-of-env" } },
      { name: "spy" },
    ];
    const { home, seen, having } = setUp({
      ...taskFiles({}, "t"),
      "benchgate.yaml": "options: { agents: { spy: { apiKey: hush-of-file } } }",
      "job.json": JSON.stringify({ agents, tasks: [{ path: "t" }], n_concurrent_trials: 1 }),
    });
    const events = [];
    const request = { job: "job.json", config: "benchgate.yaml", sandbox: "local", jobName: "j" };
    const { jobDir, trials } = await having({}).run({ ...request, onEvent: (event) => events.push(event) });
    const given = {
      options: { apiKey: "hush-of-file", ...kwargs },
      servers: [{ url: server.url, args: server.args }],
    };
    expect(seen).toEqual([given, { options: { apiKey: "hush-of-file" }, servers: [] }]);
    expect(read(jobDir, trials[0].name, "agent/given")).toContain("@db.test/app");
    await having({}).view({ path: jobDir, csv: join(jobDir, "trials.csv") });
    expect(allText(jobDir) + allText(join(home, "live")) + JSON.stringify(events)).not.toContain("hush");

    const forget = () => rmSync(join(jobDir, trials[0].name), { recursive: true });
    forget();
    await expect(having({}).resume({ jobDir })).rejects.toThrow(
      "Export BENCHGATE_SECRET_AWS_SECRET_ACCESS_KEY",
    );
    await having({
      BENCHGATE_SECRET_AWS_SECRET_ACCESS_KEY: "hush-of-aws",
      BENCHGATE_SECRET_LLM_BASE: "hush-of-base",
      BENCHGATE_SECRET_DB_URL: "hush-of-server",
      BENCHGATE_SECRET_DB_ARGS: "hush-of-flag",
      BENCHGATE_SECRET_DB_PASS: "hush-of-env",
    }).resume({ jobDir });
    forget();
    await having({}).run(request);
    expect(seen.slice(2)).toEqual([given, given]);
    expect(allText(jobDir)).not.toContain("hush");
    const overrides = [`agents.0.kwargs.llm.base=${url("hush-of-base", "other.test")}`];
    await expect(having({}).run({ ...request, overrides })).rejects.toThrow("An agent's settings changed");
  });

  it("reach a sandbox provider too", async () => {
    const { seen, having } = setUp(taskFiles({}, "t"));
    const overrides = ["environment.kwargs.login.db_pass=hush-of-provider"];
    const { jobDir, trials } = await having({}).run({ path: "t", sandbox: "spy", overrides });
    expect([trials[0].reward, seen]).toEqual([1, [{ login: { db_pass: "hush-of-provider" } }]]);
    expect(allText(jobDir)).not.toContain("hush");
  });

  it("do not stop a job that release 0.1.0 stored", async () => {
    const { having } = setUp(taskFiles(TASK, "t"));
    const overrides = ["verifier.env.OTHER_PASS=hush-in-clear", "verifier.env.KEYBOARD=qwerty"];
    const request = { path: "t", sandbox: "local", jobName: "j", overrides };
    const { jobDir } = await having(HOST).run(request);
    const stored = JSON.parse(read(jobDir, "benchgate.json"));
    const whole = (name) => digestOf([stored.runId, HOST[name]]);
    stored.request.adjustments.verifierEnv = {
      OTHER_PASS: "hush-in-clear",
      KEYBOARD: "${BENCHGATE_SECRET_KEYBOARD}",
    };
    stored.outside.variables = {
      ...Object.fromEntries(["GH_PAT", "DB_PASS", "DATABASE_URL"].map((name) => [name, whole(name)])),
      ...{ TOKENIZER: "secret", AUTHOR: "secret", BENCHGATE_SECRET_KEYBOARD: "secret" },
    };
    writeFileSync(join(jobDir, "benchgate.json"), JSON.stringify(stored));

    const env = { ...HOST, GH_PAT: "another", BENCHGATE_SECRET_KEYBOARD: "qwerty" };
    await expect(
      having({ ...env, DATABASE_URL: url("hush-of-url", "other.test") }).resume({ jobDir }),
    ).rejects.toThrow("${DATABASE_URL} changed");
    expect((await having(env).resume({ jobDir })).trials[0].reward).toBe(1);
    expect((await having(HOST).run(request)).trials[0].reward).toBe(1);
  });
});
