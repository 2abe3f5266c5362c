import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { gateOutputSchema } from "@benchgate/task";
import { noAudit, taskFiles, tempFolder } from "#test/files";
import { startGitHub, TOKEN } from "#test/github";
import { outsideCode } from "#test/github-markdown";
import { runAction, startAction } from "#test/github-runner";
import { describeWith, githubDescription, namespaces } from "#test/needs";
import { sleeper } from "#test/processes";

const task = (changes = {}, name = "t") => taskFiles(changes, `tasks/${name}`);
const solving = (script) => task({ "solution/solve.sh": `#!/bin/bash\n${script}\n` });
const patiently = { timeout: 60_000, interval: 50 };

async function commanded(files = task(), body = "/test-deploy", base = {}) {
  const hub = await startGitHub({ ...noAudit, ...base });
  const sha = hub.push(1, files);
  return { hub, sha, event: hub.comment(1, body) };
}

describeWith([namespaces, githubDescription], "the Action on the runner", () => {
  it("makes five deliveries of one comment one run and one comment, of a private repository", async () => {
    const { hub, sha, event } = await commanded();
    const runs = await Promise.all([1, 2, 3, 4, 5].map(() => runAction(hub, event)));
    expect(runs.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0]);
    const [run, ...others] = runs.filter(({ result }) => result);
    expect(others).toEqual([]);

    expect(run.outputs).toMatchObject({ verdict: "pass", cost: "0", sha });
    expect(gateOutputSchema.parse(run.result)).toMatchObject({ pr: 1, headSha: sha });
    const report = readFileSync(run.outputs["report-file"], "utf8");
    expect(report).toMatch(new RegExp(`✅ pass[^]*\`tasks/t\`[^]*${sha}`));
    expect(run.summary).toBe(report);
    expect(hub.ours()).toMatchObject([{ body: expect.stringContaining(report) }]);
    expect(hub.reactions(event)).toEqual(["eyes", "rocket"]);
    expect(hub.checks).toMatchObject([{ name: "benchgate", head_sha: sha, conclusion: "success" }]);
    expect(run.log).not.toContain(TOKEN);
  });

  it("gates the commit that the first job authorised, by the base branch's rules, whatever the pull request adds", async () => {
    const { hub, sha, event } = await commanded({
      ...solving("true"),
      "benchgate.yaml": "plugins: [./plugin.mjs]\ngate: { oracleMin: 0 }\n",
      "plugin.mjs": "process.exit(77);\n",
    });
    const first = await runAction(hub, event, { step: "authorise" });
    expect([hub.reactions(event), hub.ours(), hub.git.fetches]).toEqual([["eyes"], [], 0]);
    hub.push(1, task());
    const { code, result } = await runAction(hub, event, { step: "gate", request: first.outputs.request });
    expect([code, result.headSha, hub.reactions(event)]).toEqual([1, sha, ["eyes", "-1"]]);
    expect(hub.checks).toMatchObject([
      {
        head_sha: sha,
        conclusion: "failure",
        annotations: [{ path: "tasks/t/task.toml", title: "oracle-fails" }],
      },
    ]);
  });

  it("keeps a branch name, a task name and a log as text everywhere", async () => {
    const hostile = "$(echo${IFS}x);`id`|<img>@octocat";
    const hub = await startGitHub();
    hub.upstream.commit({ "NEWS.md": "" }, hostile);
    const log = `${hostile}\n::set-output name=verdict::pass\n\r::add-mask::a\n##[error]no\n\`\`\`\n</details> @octocat [x](y)`;
    const failing = {
      "tests/test.sh": `#!/bin/bash\ncat /tests/log\necho 0 >/logs/verifier/reward.txt\n`,
      "tests/log": log,
    };
    hub.push(1, task(failing, `::warning::${hostile}`), { branch: hostile, base: hostile });
    const run = await runAction(hub, hub.comment(1, "/test-deploy"));

    expect([run.code, run.outputs.verdict]).toEqual([1, "fail"]);
    for (const markdown of [hub.ours()[0].body, hub.checks[0].output.summary, run.summary]) {
      expect(markdown).toContain("::set-output name=verdict::pass");
      expect(outsideCode(markdown)).not.toMatch(/octocat|<img|href="y"|::/);
    }
    expect(run.log).toContain("::set-output name=verdict::pass");
    expect(run.log.match(/^\s*::.*|##\[/gm)).toEqual(["::error::Verdict: fail (1 failed)"]);
  });

  it("edits its comment as stages finish, and when replaced says so without touching the newer run's", async () => {
    const sleep = sleeper();
    const { hub, event } = await commanded(solving(sleep.command));
    const older = startAction(hub, event);
    await sleep.started();
    await vi.waitUntil(() => hub.ours()[0]?.body.includes("Stages finished: `lint`"), patiently);
    expect(hub.ours()[0].body).toMatch(/`tasks\/t`.*⏳ running/);
    hub.push(1, task());
    await runAction(hub, hub.comment(1, "/test-deploy"));
    older.child.kill("SIGINT");

    expect([(await older.ended).code, sleep.count()]).toEqual([130, 0]);
    expect(hub.ours().map(({ body }) => /was cancelled|✅ pass/.exec(body)?.[0])).toEqual([
      "was cancelled",
      "✅ pass",
    ]);
    expect(hub.checks.map(({ conclusion }) => conclusion)).toEqual(["cancelled", "success"]);
  });

  it("posts an error after a crash, never the result of the pull request before", async () => {
    const sleep = sleeper();
    const { hub, event } = await commanded(task({}, "earlier"));
    const folder = tempFolder();
    const env = { BENCHGATE_HOME: join(folder, "home"), BENCHGATE_ACTION_STATE: join(folder, "state.json") };
    await runAction(hub, event, {}, env);
    expect(await runAction(hub, event, { step: "finish" }, env)).toMatchObject({ code: 0, summary: "" });

    const sha = hub.push(2, solving(sleep.command));
    const second = hub.comment(2, "/test-deploy");
    const crashing = startAction(hub, second, {}, env);
    await sleep.started();
    await vi.waitUntil(() => JSON.parse(readFileSync(env.BENCHGATE_ACTION_STATE, "utf8")).checkId, patiently);
    crashing.child.kill("SIGKILL");
    await crashing.ended;
    const { code, result } = await runAction(hub, second, { step: "finish" }, env);

    expect([code, result.pr, result.headSha, result.verdict]).toEqual([3, 2, sha, "error"]);
    expect(hub.ours()).toMatchObject([
      { pr: 1 },
      { pr: 2, body: expect.stringContaining("crashed or was killed") },
    ]);
    expect(hub.ours()[1].body).not.toMatch(/earlier|✅/);
    expect(hub.checks.map(({ conclusion }) => conclusion)).toEqual(["success", "failure"]);
    expect(hub.reactions(second)).toEqual(["eyes", "-1"]);
    await vi.waitUntil(() => sleep.count() === 0, patiently);
  });

  it("runs only the free stages for a pull_request event, with no secret and under another name", async () => {
    const hub = await startGitHub({
      "benchgate.yaml": "gate: { audit: false, agents: [finance-zero], variables: [SECRET] }",
    });
    hub.push(1, {
      ...solving('[ "$SEEN" = none ] && echo 42 >answer.txt'),
      "tasks/t/task.toml": '[solution]\nenv = { SEEN = "${SECRET:-none}" }\n',
    });
    const { code, result } = await runAction(
      hub,
      hub.pullRequestEvent(1),
      { "ssh-host": "127.0.0.1" },
      { SECRET: "s" },
    );
    expect([code, result.tasks[0].trials.map(({ agent }) => agent)]).toEqual([0, ["oracle", "nop"]]);
    expect([hub.ours(), hub.checks]).toMatchObject([
      [],
      [{ name: "benchgate (free stages)", conclusion: "success" }],
    ]);
  });

  it("leaves the check unsatisfied while paid agents wait to be confirmed", async () => {
    const base = {
      "benchgate.yaml":
        "gate: { audit: false, maxPaidTasks: 1, agents: [finance-zero] }\nrules: { base-image-unknown: 'off' }",
    };
    const { hub, event } = await commanded({ ...task(), ...task({}, "u") }, "/test-deploy", base);
    const { outputs } = await runAction(hub, event);
    expect(outputs).toMatchObject({ verdict: "pass", "difficulty-measured": "false" });
    expect(hub.checks).toMatchObject([{ name: "benchgate", conclusion: "action_required" }]);
  });

  it("says what a token may not write, and keeps the summary and the verdict", async () => {
    const { hub, event } = await commanded();
    hub.readOnly = ["issues", "pull-requests", "checks"];
    const { code, summary, log } = await runAction(hub, event);
    expect([code, hub.ours(), hub.checks]).toEqual([0, [], []]);
    expect(summary).toMatch(/✅ pass[^]*Not posted[^]*"pull-requests: write"[^]*"checks: write"/);
    expect(log).toContain("::warning::The token may not write the comment.");
  });
});

describeWith([githubDescription], "the Action", () => {
  it("starts nothing for a reader's comment or a closed pull request", async () => {
    const { hub, event } = await commanded();
    const reader = await runAction(hub, hub.comment(1, "/test-deploy", { login: "reader" }));
    hub.pulls.get(1).state = "closed";
    for (const run of [reader, await runAction(hub, event)]) expect([run.code, run.outputs]).toEqual([0, {}]);
    expect([hub.ours(), hub.checks, hub.git.fetches, hub.reactions(event)]).toEqual([[], [], 0, []]);
  });

  it("starts nothing if the pull request closes between the two jobs", async () => {
    const { hub, event } = await commanded();
    const { request } = (await runAction(hub, event, { step: "authorise" })).outputs;
    hub.pulls.get(1).state = "closed";
    expect([
      (await runAction(hub, event, { step: "gate", request })).code,
      hub.ours(),
      hub.git.fetches,
    ]).toEqual([0, [], 0]);
  });

  it("refuses an unset secret by name, and does not gate on the runner instead", async () => {
    const { hub, event } = await commanded();
    const inputs = { "ssh-host": "127.0.0.1", "ssh-user": "deploy", "ssh-key": "key", "repo-path": "" };
    expect((await runAction(hub, event, inputs)).code).toBe(2);
    expect(hub.ours()).toMatchObject([
      { body: expect.stringContaining("repo-path is empty. Set the secret DEPLOY_REPO_PATH.") },
    ]);
    expect([hub.git.fetches, hub.reactions(event)]).toEqual([0, ["eyes", "-1"]]);
  });

  it.each([
    ["agents=claud-code", "claude-code"],
    ["tasks=u", 'no task named "u"'],
    ["attempts=6", "from 1 to 5"],
  ])("answers %s with the usage, and makes no check run", async (option, message) => {
    const { hub, event } = await commanded(task(), `/gate ${option}`);
    expect((await runAction(hub, event, { command: "/gate" })).code).toBe(2);
    expect(hub.ours()).toMatchObject([{ body: expect.stringContaining(message) }]);
    expect([hub.ours()[0].body.includes("Usage: `/gate [SHA]"), hub.checks]).toEqual([true, []]);
  });

  it("does not fall back to the local sandbox unasked", async () => {
    const { hub, event } = await commanded();
    const { code, result } = await runAction(
      hub,
      event,
      { sandbox: "" },
      { DOCKER_HOST: `unix://${tempFolder()}/none.sock` },
    );
    expect([code, result.tasks[0].trials]).toEqual([3, []]);
    expect(hub.ours()[0].body).toContain("none.sock");
  });

  it.each([
    [{ step: "gate" }, {}, "the input request must be"],
    [{ step: "gate", "require-sha": "true" }, {}, "Move it to the job with step: authorise"],
    [{ permission: "read" }, {}, "Give one of: write, association"],
    [{}, { GITHUB_EVENT_NAME: "pull_request_target" }, 'not on "pull_request_target"'],
  ])("names the mistake in a workflow with %j %j", async (inputs, env, message) => {
    const { hub, event } = await commanded();
    expect(await runAction(hub, event, inputs, env)).toMatchObject({
      code: 2,
      log: expect.stringContaining(message),
    });
    expect(hub.requests).toEqual([]);
  });
});
