import { once } from "node:events";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { tempFolder } from "#test/files";
import { describeWith, service } from "#test/needs";
import { aGate, aGatedTask } from "#test/results";
import { launchChromium } from "./chromium.mjs";
import { manyTrials, paidTrial, writeJob } from "./job-folder.mjs";

const MARKUP = '</script><script>document.title = "ran"</script><!--<script><img src="x.png"><b>bold</b>';

const sampleJob = (options = {}) =>
  writeJob(
    tempFolder(),
    [
      paidTrial("alpha", "ada", 1),
      paidTrial("alpha", "bob", 0, { costUsd: 0.1, failedTests: ["test_sum"] }),
      paidTrial("beta", "ada", null),
      paidTrial("beta", "bob", 0.5, { costUsd: 0.1 }),
      paidTrial("gamma", "ada", 1),
      paidTrial("gamma", "ada", null, { attempt: 2 }),
    ],
    options,
  );

const gateFolder = (changes) => tempFolder({ "result.json": JSON.stringify(aGate(changes)) });

describeWith([service("Chromium", "BENCHGATE_TEST_CHROMIUM")], "the report in Chromium", () => {
  let browser;
  beforeAll(async () => (browser = await launchChromium()));
  afterAll(() => browser?.close());

  async function open(path, options = {}) {
    const { report } = await createBenchgate({ home: tempFolder() }).view({ path, ...options });
    const page = await browser.newPage();
    page.setDefaultTimeout(100_000);
    const [requests, errors, refusals] = [[], [], []];
    page.on("request", (request) => requests.push(request.url()));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => refusals.push(message.text()));
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.goto(pathToFileURL(report).href);
    const rows = (name) =>
      page
        .getByRole("region", { name })
        .locator("tbody tr")
        .evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
    const tab = (name) => page.getByRole("tab", { name }).click();
    return { page, requests, refusals, rows, tab };
  }

  it("keeps markup as text in names, logs and trajectories", async () => {
    const call = { tool_call_id: "1", function_name: "Bash", arguments: { command: MARKUP } };
    const observation = { results: [{ source_call_id: "1", content: MARKUP }] };
    const steps = [
      { source: "agent", message: [{ type: "text", text: MARKUP }], tool_calls: [call], observation },
    ];
    const filesOf = () => ({
      "verifier/test-stdout.txt": MARKUP,
      "agent/trajectory.json": JSON.stringify({ steps }),
    });
    const notes = [{ kind: "kind", message: MARKUP }];
    const trial = paidTrial("a", "x", 0, {
      taskPath: MARKUP,
      failedTests: [MARKUP],
      marks: notes,
      warnings: notes,
    });
    const { page, requests, refusals } = await open(writeJob(tempFolder(), [trial], { filesOf }));
    await page.locator(".cell").click();
    const texts = (selector) => page.locator(`dialog ${selector}`).allTextContents();
    expect(await texts("pre")).toEqual([MARKUP, `command: ${MARKUP}`, MARKUP]);
    expect(await texts(":is(.prose, .names li)")).toEqual([MARKUP, MARKUP]);
    expect(await texts(".messages p")).toEqual([`kind${MARKUP}`, `kind${MARKUP}`]);
    expect(await texts(".steps summary")).toEqual(["Bash", "Result of Bash"]);
    expect(await page.locator("img, b, script").count()).toBe(2);
    expect(await page.title()).toMatch(/^Job /);
    expect([requests, refusals]).toEqual([[page.url()], []]);
  });

  it("shows a cached trial as such, and its steps with their logs and trajectories", async () => {
    const steps = [1, 0.5].map((reward, index) => ({ ...paidTrial("a", "x", reward), name: `s${index}` }));
    const filesOf = () => ({
      "steps/s0/agent/trajectory.json": JSON.stringify({ steps: [{ source: "user", message: "First." }] }),
      "steps/s1/verifier/test-stdout.txt": "half",
    });
    const trial = paidTrial("a", "x", 0.75, { steps, cached: true });
    const { page } = await open(writeJob(tempFolder(), [trial], { filesOf }));
    await page.locator(".cell", { hasText: "cached" }).click();
    const items = (name) => page.getByRole("region", { name, exact: true }).locator("li").allTextContents();
    expect(await items("Steps")).toEqual([expect.stringMatching(/1 s0/), expect.stringMatching(/0.5 s1/)]);
    expect(await items("Logs")).toEqual([expect.stringMatching(/steps\/s1\/verifier.*half/)]);
    expect(await items("Trajectory of s0")).toEqual([expect.stringContaining("First.")]);
  });

  it("lets no request leave, even one that a script makes", async () => {
    let received = 0;
    const server = createServer((_, response) => response.end(String(++received))).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    const url = `http://127.0.0.1:${server.address().port}/`;
    const { page, refusals } = await open(sampleJob());
    await page.evaluate(async (url) => {
      await fetch(url, { mode: "no-cors" }).catch(() => undefined);
      await Object.assign(new Image(), { src: url })
        .decode()
        .catch(() => undefined);
    }, url);
    expect(received).toBe(0);
    await expect.poll(() => refusals.join(), { timeout: 60_000 }).toContain("Content Security Policy");
  });

  it("draws means, cost and the heat map, and never an error as 0", async () => {
    const { page, rows } = await open(sampleJob());
    expect(await rows("Tasks by agents")).toEqual([
      ["tasks/alpha", "1", "0"],
      ["tasks/beta", "error", "0.5"],
      ["tasks/gamma", "1+ 1 error", "–"],
    ]);
    expect(await rows("Means")).toEqual([
      [
        "1ada",
        "1",
        "over the 1 task that every agent scored · on its own 2 tasks: 1",
        "–",
        "2 of 4",
        "$0.0200",
      ],
      [
        "2bob",
        "0",
        "over the 1 task that every agent scored · on its own 2 tasks: 0.25",
        "–",
        "2 of 2",
        "$0.10",
      ],
    ]);
    const [ada, bob] = await Promise.all(
      [/^ada: mean 1/, /^bob: mean 0[^.]/].map((name) => page.getByRole("img", { name }).boundingBox()),
    );
    expect([ada.x < bob.x, ada.y < bob.y]).toEqual([true, true]);
  });

  it("filters by text, agent and status", async () => {
    const { page, rows, tab } = await open(sampleJob());
    await page.getByRole("combobox", { name: "Status" }).selectOption("error");
    expect((await rows("Tasks by agents")).map(([task]) => task)).toEqual(["tasks/beta", "tasks/gamma"]);
    await page.getByRole("searchbox").fill("GAM");
    expect(await rows("Tasks by agents")).toEqual([["tasks/gamma", "1+ 1 error", "–"]]);
    await page.getByRole("combobox", { name: "Agent" }).selectOption("bob");
    expect(await page.getByRole("status").textContent()).toBe("Nothing matches the filters.");
    await tab("Trials");
    await page.getByRole("combobox", { name: "Agent" }).selectOption("bob");
    expect((await rows("Trials")).map((row) => row[3])).toEqual(["0", "0.5"]);
  });

  it("works by keyboard alone", async () => {
    const { page, rows } = await open(sampleJob());
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const focused = () => page.evaluate(() => document.activeElement.ariaLabel);
    await press("/", "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight", "ArrowUp");
    expect(await focused()).toBe("tasks/alpha, bob: 0, 1 of 1 scored");
    await press("Enter");
    const dialog = page.getByRole("dialog", { name: /tasks\/alpha/ });
    expect(await dialog.locator(".timeline li, .names li").allTextContents()).toEqual([
      "start1.0s",
      "agent7.0s",
      "verify2.0s",
      "test_sum",
    ]);
    await press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
    expect(await focused()).toContain("tasks/alpha, bob");
    await press("/", "Shift+Tab", "ArrowRight", "/", "g");
    expect((await rows("Trials")).map(([task]) => task)).toEqual(["tasks/gamma", "tasks/gamma"]);
  });

  it("follows the system's theme, and switches", async () => {
    const { page } = await open(sampleJob());
    const isDark = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)[0]) < 128);
    expect(await isDark()).toBe(false);
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await isDark()).toBe(true);
    await page.getByRole("button", { name: "Theme" }).click();
    expect(await isDark()).toBe(false);
  });

  it("compares two jobs task by task, and counts no error as a change", async () => {
    const before = [0, 1, 1].map((reward, n) => paidTrial(["alpha", "beta", "gamma"][n], "ada", reward));
    const compare = writeJob(tempFolder(), [...before, paidTrial("alpha", "bob", 1)]);
    const { rows } = await open(sampleJob(), { compare });
    expect(await rows("By task")).toEqual([
      ["tasks/alpha", "bob", "1", "0", "-1", "worse"],
      ["tasks/alpha", "ada", "0", "1", "+1", "better"],
      ["tasks/beta", "ada", "1", "error", "–", "not comparable"],
      ["tasks/beta", "bob", "no trial", "0.5", "–", "not comparable"],
      ["tasks/gamma", "ada", "1", "1 of 2 scored · 1", "0", "same"],
    ]);
    expect((await rows("By agent"))[0]).toEqual(["ada", "2", "0.5", "1", "+0.5", "0", "1", "1", "1"]);
  });

  it("shows findings, probes and mutants", async () => {
    const audit = {
      ...{ oracleRewards: [1, null], nopReward: 0, separateVerifier: null },
      probes: [{ name: "probe-empty", outcome: "won", reward: 1, separateReward: 0 }],
      mutants: { total: 4, killed: 3, survivors: ["sharpe times 1.5"], notApplicable: null },
    };
    const findings = [{ rule: "weak", severity: "error", message: "Mend it.", file: "test.sh", line: 3 }];
    const tasks = [aGatedTask({ verdict: "fail", audit, findings })];
    const { page, rows, tab } = await open(
      gateFolder({ tasks, findings: [{ rule: "shared", severity: "warning", message: "Beats all." }] }),
    );
    expect(await page.locator(".banner :is(.warn, .name)").allTextContents()).toEqual(["warning", "shared"]);
    await tab("Findings");
    expect(await rows("Findings")).toEqual([["empty", "won", "1", "0"]]);
    expect(await page.locator(".entry").innerText()).toMatch(
      /weak\s*test.sh:3: Mend it.*caught 3 of 4.*sharpe times 1.5.*1, error/s,
    );
  });

  it("shows why a gate with no task and no job ended", async () => {
    const error = { kind: "no-such-pr", owner: "usage", message: "There is no pull request 1." };
    const { page } = await open(gateFolder({ tasks: [], verdict: "error", error }));
    expect(await page.locator("main").innerText()).toContain(error.message);
  });

  it("shows where parity differs", async () => {
    const side = { reward: 1, passed: 2, total: 2 };
    const agree = { submission: null, ours: side, upstream: side, upstreamAborted: null, error: null };
    const comparisons = [
      { ...agree, instance: "same", outcome: "agree", differences: [] },
      {
        ...agree,
        instance: "odd",
        outcome: "differ",
        differences: [{ test: "t", ours: ["passed"], upstream: [] }],
      },
    ];
    const record = {
      schemaVersion: 1,
      adapter: "a",
      version: "1",
      record: "",
      ok: false,
      total: 3,
      comparisons,
    };
    const { page, rows } = await open(tempFolder({ "parity.json": JSON.stringify(record) }));
    expect(await page.locator("summary strong").allTextContents()).toEqual(["odd", "same"]);
    expect(await rows("Comparisons")).toEqual([["t", "passed", "absent"]]);
    expect(await page.locator(".banner").innerText()).toContain("2 of 3");
  });

  it("pages and filters 10,000 trials", async () => {
    const trials = manyTrials(10_000);
    const tasks = Array.from({ length: 2000 }, (_, n) =>
      aGatedTask({ path: trials[5 * n].taskPath, trials: trials.slice(5 * n, 5 * n + 5) }),
    );
    const { page, rows, tab } = await open(gateFolder({ tasks }));
    expect(await page.getByRole("status").textContent()).toBe("1 to 50 of 2,000");
    await tab("Trials");
    await page.getByRole("button", { name: "Next" }).click();
    expect(await page.getByRole("status").textContent()).toBe("51 to 100 of 10,000");
    expect(await page.locator("*").count()).toBeLessThan(2000);
    await page.getByRole("searchbox").fill("task-1999 agent-4");
    expect((await rows("Trials")).map((row) => row.slice(0, 2))).toEqual([["tasks/task-1999", "agent-4"]]);
  });
});
