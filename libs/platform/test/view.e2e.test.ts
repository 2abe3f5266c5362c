import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { loadFormats } from "@benchgate/report";
import fc from "fast-check";
import { XMLParser, XMLValidator } from "fast-xml-parser";
import { describe, expect, it } from "vitest";
import { user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";
import { aGate, aGatedTask } from "#test/results";
import { paidTrial, writeJob } from "../../report/test/job-folder.mjs";
import { createBenchgate } from "../src/benchgate.js";
import { viewOutputSchema, writeGateReport } from "../src/commands/view.js";

function view(path, options = {}) {
  return createBenchgate({ cwd: path, home: tempFolder() }).view({ path, ...options });
}
const read = (file) => readFileSync(file, "utf8");
const dataOf = (file) => JSON.parse(/id="data">(.*?)<\/script>/s.exec(read(file))![1]);
const aJob = (trials) => ({ kind: "job", name: "job", trials, unfinished: null });
const parseXml = (xml) =>
  new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: "",
    htmlEntities: true,
    isArray: (name) => ["testsuite", "testcase"].includes(name),
  }).parse(xml).testsuites;

describeWith([namespaces], "view of real results", () => {
  it("shows and exports a job that the CLI ran", async () => {
    const { cwd, run, json } = user();
    writeFiles(
      cwd,
      taskFiles({ "solution/solve.sh": "#!/bin/sh\necho wrote 41\necho 41 >/app/answer.txt\n" }, "t"),
    );
    await run("run", "-p", "t", "-e", "local", "--job-name", "one");
    const { document, code } = await json("view", "jobs/one", "--junit", "out/j.xml", "--csv", "out/t.csv");
    expect([code, viewOutputSchema.parse(document)]).toMatchObject([
      0,
      { kind: "job", trials: 1, report: join(cwd, "jobs/one/report.html"), notices: [] },
    ]);
    const [{ status, evidence }] = dataOf(document.report).trials;
    expect([status, evidence.logs[0].text, evidence.trajectories[0].steps[0].source]).toEqual([
      "zero",
      "wrote 41\n",
      "user",
    ]);
    expect(parseXml(read(document.junit))).toMatchObject({ tests: "1", failures: "1" });
    expect(read(document.csv)).toContain(",t,oracle,,1,scored,0,");
    expect(await run("view", "nowhere")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("nowhere"),
    });
  });

  it("shows a gate and an audit", async () => {
    const cwd = tempFolder({
      ...taskFiles({}, "t"),
      "benchgate.yaml": "audit: { repeats: 1, probes: false, mutants: 2 }",
    });
    const benchgate = createBenchgate({ cwd, home: tempFolder() });
    const upstream = makeUpstream();
    upstream.openPullRequest(1, taskFiles({ "solution/solve.sh": "#!/bin/sh\n" }, "tasks/t"));
    const gate = await benchgate.gate({ repo: upstream.path, pr: 1, sandbox: "local" });
    const shown = dataOf(await writeGateReport(gate));
    expect(shown.heat).toMatchObject([
      { verdict: { label: "fail" }, rules: expect.arrayContaining(["oracle-fails"]) },
    ]);
    expect(shown.trials[0].evidence.logs[0].name).toBe("verifier/test-stdout.txt");

    const { runDir } = await benchgate.audit({ path: "t", sandbox: "local" });
    const { kind, report, csv } = await benchgate.view({ path: runDir, csv: "audit.csv" });
    expect([kind, dataOf(report).judged[0].audit.mutants.total]).toEqual(["audit", 2]);
    expect(read(csv)).toMatch(/^task,ok,.*\r\nt,/);
  });
});

describe("view", () => {
  it("shows an unfinished job as far as it got, and JUnit does not pass it", async () => {
    const job = writeJob(tempFolder({ "running/config.json": "{}" }), [paidTrial("a", "x", 1)], {
      planned: 3,
    });
    const { trials, notices, junit } = await view(job, { junit: "j.xml" });
    expect([trials, notices]).toEqual([1, [expect.stringContaining("1 of 3")]]);
    expect(parseXml(read(junit))).toMatchObject({ tests: "2", failures: "0", errors: "1" });
  });

  it("shows the trials of a gate that was killed", async () => {
    const error = { kind: "unfinished", owner: "infrastructure", message: "Not finished." };
    const dir = tempFolder({
      "result.json": JSON.stringify(aGate({ tasks: [], verdict: "error", error, finishedAt: null })),
    });
    writeJob(join(dir, "job"), [paidTrial("a", "oracle", 1)], { planned: 2 });
    expect(dataOf((await view(dir)).report)).toMatchObject({
      messages: [{ name: "unfinished" }],
      heat: [{ task: "tasks/a" }],
    });
  });

  it.each([
    [{}, "holds no result.json"],
    [{ "result.json": '{"trial_name":"t"}' }, "is one trial"],
    [{ "result.json": "{" }, "result.json cannot be read"],
    [{ "result.json": '{"runId":"r"}' }, "result.json is damaged"],
    [{ "parity.json": "null" }, "parity.json cannot be read"],
  ])("refuses the folder %j", async (files, words) => {
    await expect(view(tempFolder(files))).rejects.toMatchObject({
      owner: "usage",
      message: expect.stringContaining(words),
    });
  });

  it.each([
    ['{"trial_name":"a"', "cannot be read"],
    ['{"trial_name":"a"}', "is damaged"],
    ['{"benchgate":{"id":1}}', "is damaged"],
  ])("gives no mean without a trial whose result is %s", async (content, words) => {
    const job = writeJob(tempFolder({ "bad/result.json": content }), [paidTrial("a", "x", 1)]);
    await expect(view(job)).rejects.toThrow(`${join(job, "bad/result.json")} ${words}`);
    expect(existsSync(join(job, "report.html"))).toBe(false);
  });

  it("writes over no result, link or other output", async () => {
    const job = writeJob(tempFolder({ kept: "kept" }), [paidTrial("a", "x", 1)]);
    symlinkSync("kept", join(job, "link"));
    await expect(view(job, { csv: "result.json" })).rejects.toThrow("would be written over");
    await expect(view(job, { csv: "out", junit: "out" })).rejects.toThrow("would be written over");
    await expect(view(job, { output: "link" })).rejects.toThrow("not a regular file");
    await expect(view(job, { compare: "kept" })).rejects.toThrow("is a file");
  });

  it("reads only a trial's regular files, and only so much of each", async () => {
    const outside = tempFolder({ "test-stdout.txt": "OUTSIDE" });
    const files = {
      "agent/long.txt": `START${"-".repeat(1_000_000)}END`,
      "agent/core": "\0\0",
      "agent/trajectory.json": '{"steps":7}',
    };
    const job = writeJob(tempFolder(), [paidTrial("a", "x", 0)], { filesOf: () => files });
    symlinkSync(outside, join(job, "a__x1/verifier"));
    symlinkSync(join(outside, "test-stdout.txt"), join(job, "a__x1/agent/link.txt"));
    execFileSync("mkfifo", [join(job, "a__x1/agent/pipe.txt")]);
    const { logs, omissions } = dataOf((await view(job)).report).trials[0].evidence;
    expect(logs).toEqual([
      { name: "agent/long.txt", text: expect.stringMatching(/^START-+\n.*left out.*\n-+END$/) },
    ]);
    expect(logs[0].text.length).toBeLessThan(33_000);
    expect(omissions).toEqual(["agent/core, which is not text", expect.stringContaining("not valid ATIF")]);
  });

  it("takes no path from a trial's name", async () => {
    const runDir = tempFolder({ "other/build.log": "OUTSIDE" });
    mkdirSync(join(runDir, "job"));
    const tasks = [aGatedTask({ trials: [paidTrial("a", "x", 0, { name: "../other" })] })];
    expect(read(await writeGateReport(aGate({ runDir, tasks })))).not.toContain("OUTSIDE");
    rmSync(join(runDir, "job"), { recursive: true });
    expect(dataOf(await writeGateReport(aGate({ runDir, tasks }))).trials).toHaveLength(1);
  });

  it("spends the budget for logs on failures first, and says what it left out", async () => {
    const trials = Array.from({ length: 150 }, (_, n) => paidTrial(`t${1000 + n}`, "x", n < 100 ? 1 : 0));
    const logs = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`agent/${n}.txt`, "x".repeat(32_000)]));
    const { report, notices } = await view(writeJob(tempFolder(), trials, { filesOf: () => logs }));
    const without = dataOf(report).trials.filter(({ evidence }) => !evidence);
    expect(new Set(without.map(({ status }) => status))).toEqual(new Set(["full"]));
    expect(notices).toEqual([expect.stringContaining(`of ${without.length} trials are left out`)]);
    expect(read(report).length).toBeLessThan(17 * 2 ** 20);
  });

  it("keeps the first and last steps of a long trajectory", async () => {
    const steps = Array.from({ length: 500 }, () => ({ source: "agent", message: "x".repeat(2000) }));
    const filesOf = () => ({ "agent/trajectory.json": JSON.stringify({ steps }) });
    const { report } = await view(writeJob(tempFolder(), [paidTrial("a", "x", 0)], { filesOf }));
    const { trajectories, omissions } = dataOf(report).trials[0].evidence;
    const kept = trajectories[0].steps;
    expect([kept[0].number, kept.at(-1).number]).toEqual([1, 500]);
    expect(omissions).toEqual([`${500 - kept.length} steps in the middle of the trajectory`]);
  });

  it("compares jobs that differ in their agent and their tasks' folder", async () => {
    const compare = writeJob(tempFolder(), [paidTrial("a", "old", 0, { taskPath: "elsewhere/a" })]);
    const { report } = await view(writeJob(tempFolder(), [paidTrial("a", "new", 1)]), { compare });
    expect(dataOf(report).comparison.rows).toMatchObject([
      { task: "a", agent: "old → new", change: "better" },
    ]);
  });
});

describe("exports", () => {
  it.each(["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", " =1"])("keep %j text in CSV", async (taskPath) => {
    const { toCsv } = await loadFormats();
    const cells = toCsv(aJob([paidTrial("a", "x", -0.5, { taskPath })]))
      .split("\r\n")[1]
      .split(",");
    expect([cells[1].replaceAll('"', ""), cells[6]]).toEqual([`'${taskPath}`, "-0.5"]);
  });

  it("quote CSV cells, and leave an error's reward empty", async () => {
    const { toCsv } = await loadFormats();
    const csv = toCsv(aJob([paidTrial("a", "x", null, { taskPath: 'a,"b"\n;=c' })]));
    expect(csv).toContain('\r\na__x1,"a,""b""\n;=c",x,,1,error,,');
  });

  it("list a trial's warnings in CSV, such as that its reward leaves steps out", async () => {
    const { toCsv } = await loadFormats();
    const warnings = ["steps-not-run", "network-lost"].map((kind) => ({ kind, message: "" }));
    expect(toCsv(aJob([paidTrial("a", "x", 1, { warnings })]))).toMatch(
      /,warnings\r\n.*,steps-not-run network-lost\r\n$/,
    );
  });

  it("tell failures from errors in JUnit, and expect 0 of nop", async () => {
    const { toJunit } = await loadFormats();
    const trials = [1, 0.5, null].map((reward, n) =>
      paidTrial(`t${n}`, "x", reward, { failedTests: ["a<b"] }),
    );
    const { testsuite } = parseXml(toJunit(aJob([...trials, paidTrial("t", "nop", 0)])));
    expect(testsuite).toMatchObject([
      { name: "x", tests: "3", failures: "1", errors: "1" },
      { name: "nop", tests: "1", failures: "0" },
    ]);
    expect(testsuite[0].testcase[1].failure).toEqual({ message: "reward 0.5", "#text": "Failed: a<b" });
  });

  it("give a gate's verdicts in JUnit, whatever paid agents scored", async () => {
    const { toJunit } = await loadFormats();
    const findings = [{ rule: "oracle-fails", severity: "error", message: "Mend it." }];
    const tasks = [
      aGatedTask({ trials: [paidTrial("t", "x", 0)] }),
      aGatedTask({ verdict: "fail", findings }),
    ];
    const suites = parseXml(toJunit({ ...aJob([]), kind: "gate", output: aGate({ tasks }) }));
    expect(suites.testsuite[0].testcase.map(({ failure }) => failure?.message)).toEqual([
      undefined,
      "oracle-fails",
    ]);
  });

  it("keep JUnit well-formed whatever a log holds", async () => {
    const { toJunit } = await loadFormats();
    const awkward = fc.constantFrom(
      "]]>",
      "<",
      "&",
      '"',
      "\0",
      "\x1b[31m",
      "\ud800",
      "\uffff",
      "\x0b",
      "\x85",
    );
    const texts = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: "binary", maxLength: 3 })) });
    const property = fc.property(texts, (text) => {
      const xml = toJunit(aJob([paidTrial(text, text, 0, { logTail: text, failedTests: [text] })]));
      expect(XMLValidator.validate(xml)).toBe(true);
      expect(xml).toMatch(/^[\t\n\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u);
      expect(xml).not.toContain("]]>");
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
