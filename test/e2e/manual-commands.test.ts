// The commands and programs of the manual and of --help run as they are written, on a machine with no network.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { parse, stringify } from "yaml";
import { projectRoot } from "#test/cli";
import { tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { blocksOf, commandsIn } from "#test/manual/pages";
import { helpExamples, refusalOf } from "#test/manual/parser";
import { gitSettings, newReader, readerNeeds } from "#test/manual/reader";
import { describeWith, long } from "#test/needs";

vi.setConfig({ testTimeout: 300_000 });

/** These only go through the CLI's parser. */
const NEVER_RUN = {
  "benchgate parity programbench --sweep": "pulls 200 images, and takes hours",
};

/** So do these, but for `npm run test:long`. */
const SLOW = {
  "benchgate worker --temporal localhost:7233 --store /mnt/bench": "bundles the workflows",
  "benchgate run -p tasks -a claude-code --temporal localhost:7233 --store /mnt/bench": "needs that worker",
  "benchgate run -c examples/jobs/programbench.yaml --override datasets.0.n_tasks=2":
    "runs Claude Code and two builds on the engine",
  "benchgate parity programbench --run my-run": "runs upstream's evaluator on the engine",
  "benchgate worker --temporal temporal.internal:7233 --store s3://bench/fleet": "starts an S3 server",
};

const read = (path) => readFileSync(join(projectRoot, path), "utf8");
const manifest = JSON.parse(read("package.json"));

/** Lines that install something, or that run these very tests. What they name must exist. */
const NOT_OURS = [
  [/^npm (?:run |(?=start|test))(\S+)/, (name) => name in manifest.scripts],
  [/^npm link$/, () => "benchgate" in manifest.bin],
  // package.long.test.ts installs from a git URL.
  [/^npm install (?:-g )?git\+\S+$/, () => "prepare" in manifest.scripts],
  [
    /^npm install (@.*)/,
    (names) =>
      names.split(" ").every((spec) => {
        const [, name, version = ""] = /^(@[^@]+)@?(.+)?/.exec(spec);
        return manifest.peerDependencies[name]?.startsWith(`^${version}`);
      }),
  ],
  [
    /^python3 -m venv .* install (human-eval==\S+)$/,
    (pin) => read(".ci/services.d/60-humaneval.sh").includes(` ${pin}\n`),
  ],
  [/^eval "\$\((\.ci\/\S+)\)"$/, (path) => existsSync(join(projectRoot, path))],
  [/^npx vitest run (\S+)$/, (path) => existsSync(join(projectRoot, path))],
  [/^scripts\/engine\.sh (\w+)$/, (verb) => read("scripts/engine.sh").includes(`\n${verb}() {`)],
];

/** A server's line, and what it prints once it is up. The lines below it in its block run meanwhile. */
const SERVERS = [
  [/^temporal server /, /Server: +localhost:7233/],
  [/^benchgate worker /, / serves /],
];

/** An exit code of 0 is not enough where doing nothing gives that too. The first that fits applies. */
const SHOWS = [
  [/ gate --head add-sum .*\|\|/, /oracle-fails.*exit code 1/s],
  [/ gate (--head add-sum|--pr 1) /, /tasks\/sum .* pass/],
  [/ gate /, /new-task/],
  [/ (check|audit) /, /my-task|word-count|1 task/],
  [/ parity /, /agree/],
  [/ --help/, /Usage:/],
  [/ (run|resume|score) /, /mean [01]/],
];

const tutorial = blocksOf("tutorial").flatMap(({ page, text }) => commandsIn(page, text));
const written = [
  ...blocksOf("commands").flatMap(({ page, text }) => commandsIn(page, text)),
  ...helpExamples,
];
const commands = written.filter(({ line }, n) => written.findIndex((other) => other.line === line) === n);
const lookUp = (table, line) => table.find(([pattern]) => pattern.test(line));
const isParsed = ({ line }) => line in NEVER_RUN || (line in SLOW && !long);
const isForeign = ({ line }) => Boolean(lookUp(NOT_OURS, line));

describe("the commands that do not run", () => {
  it("are all still in the manual", () => {
    const lines = commands.map(({ line }) => line);
    expect(lines).toEqual(expect.arrayContaining(Object.keys({ ...NEVER_RUN, ...SLOW })));
    expect(NOT_OURS.filter(([pattern]) => !lines.some((line) => pattern.test(line)))).toEqual([]);
  });

  it.for(commands.filter(isParsed))("$where: the CLI parses $line", ({ line }) => {
    expect(refusalOf(line)).toBeNull();
    expect(refusalOf(`${line} --no-such-flag`)).toMatch("unknown option");
  });

  it.for(commands.filter(isForeign))("$where: there is what $line names", ({ line }) => {
    const [pattern, exists] = lookUp(NOT_OURS, line);
    expect(exists(pattern.exec(line)[1])).toBe(true);
  });
});

describeWith(readerNeeds, "a reader of the manual", () => {
  it("reaches no other machine", async () => {
    const { run } = await newReader("");
    expect(await run("ip -brief address show up; ip route")).toMatch(/^lo .*\n$/);
  });

  it("follows the tutorial from an empty folder to a gated pull request", async () => {
    const { env, config, run } = await newReader("");
    const github = makeUpstream(null);
    Object.assign(
      env,
      gitSettings({
        "user.name": "Reader",
        "user.email": "reader@example.invalid",
        [`url.${github.path}.insteadOf`]: "https://github.com/my-org/my-bench.git",
      }),
    );
    // This machine has no engine, and can pull no image.
    const settings = stringify({ sandbox: config.sandbox, images: config.images, audit: config.audit });
    let cwd = tempFolder();
    for (const { line } of tutorial) {
      expect(await run(`cd ${cwd}\n${line}`), line).toMatch(lookUp(SHOWS, line)?.[1] ?? "");
      if (line.startsWith("cd ")) cwd = join(cwd, line.slice(3));
      if (line.startsWith("benchgate init --action")) appendFileSync(join(cwd, "benchgate.yaml"), settings);
      if (line.startsWith("git push")) github.git("update-ref", "refs/pull/1/head", "add-sum");
    }
  });

  const isInTutorial = ({ line }) => tutorial.some((other) => other.line === line);
  const toRun = commands.filter((it) => !isParsed(it) && !isForeign(it) && !isInTutorial(it));
  for (const { where, lines } of sessionsOf(toRun)) {
    it(`${where}: ${lines.at(-1).line}`, async () => {
      const scripts = lines.map(({ exports, line }) => [...exports, line].join("\n"));
      const { run, serve } = await newReader(scripts.join("\n"));
      for (const [n, { line }] of lines.entries()) {
        const up = lookUp(SERVERS, line)?.[1];
        if (up) await serve(scripts[n], up);
        else expect(await run(scripts[n])).toMatch(lookUp(SHOWS, line)?.[1] ?? "");
      }
    });
  }

  it("adds the guide's stage, which fails a changed instruction", async () => {
    const [code, settings] = blocksOf("stage").map(({ text }) => text);
    const { upstream, configure, run } = await newReader("");
    upstream.commit({ [/^\/\/ (\S+)/.exec(code)[1]]: code });
    configure({ ...parse(settings), gate: { audit: false } });
    upstream.openPullRequest(31, {
      "tasks/my-task/instruction.md": "Write 42 to /app/answer.txt, please.\n",
    });
    const output = await run('benchgate gate --pr 31 --agents oracle,nop || echo "exit code $?"');
    expect(output).toMatch(/instruction-changed.*exit code 1/s);
  });

  it.for(blocksOf("program"))("$page: its program prints what its comments say", async ({ text }) => {
    const { write, run } = await newReader(text);
    write({ "sample.mjs": text });
    expect(await run("node sample.mjs")).toBe(printedBy(text));
  });

  it.for(blocksOf("model script"))("$page: its script makes Claude Code solve a task", async (block) => {
    const { text } = blocksOf("program").find(({ page }) => page === block.page);
    const { write, run } = await newReader("");
    const program = text.replace(/script: .*/, "script,").replace("finance-zero", "claude-code");
    write({ "sample.mjs": `${block.text}\n${program}` });
    expect(await run("node sample.mjs")).toBe(printedBy(text));
  });

  it.for(blocksOf("test script"))("$page: its test.sh tells the oracle from nop", async ({ text }) => {
    const { write, configure, run } = await newReader("");
    configure({
      images: { "debian:bookworm-slim": { root: join(process.env.BENCHGATE_TEST_ROOTS, "cleanroom") } },
    });
    write({
      "tasks/my-task/tests/test.sh": text,
      "tasks/my-task/tests/test_it.py": 'def test_it(): assert open("/app/answer.txt").read() == "42\\n"\n',
      "both.yaml": "agents: [{ name: oracle }, { name: nop }]\n",
    });
    const { trials } = JSON.parse(await run("benchgate run -c both.yaml -p tasks --json 2>/dev/null"));
    expect(trials).toMatchObject([
      { agent: "oracle", reward: 1, tests: { passed: 1, total: 1 } },
      { agent: "nop", reward: 0, tests: { passed: 0, total: 1 } },
    ]);
  });
});

/** Each command gets a repository of its own, together with the servers that are started just above it. */
function sessionsOf(all) {
  const sessions = [];
  for (const command of all) {
    const last = sessions.at(-1);
    if (last?.where === command.where && lookUp(SERVERS, last.lines.at(-1).line)) last.lines.push(command);
    else sessions.push({ where: command.where, lines: [command] });
  }
  return sessions;
}

function printedBy(program) {
  return [...program.matchAll(/console\.log\(.*\/\/ (.*)/g)].map(([, line]) => `${line}\n`).join("");
}
