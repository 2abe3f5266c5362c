// Every block of the manual has a kind, and every kind a test: here, in manual-commands.test.ts or in package.test.ts.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { initRepository } from "../../apps/cli/src/init/index.js";
import { createBenchgate } from "@benchgate/platform";
import { createPart } from "@benchgate/testing";
import { parse as parseToml } from "smol-toml";
import { describe, expect, it } from "vitest";
import { parse as parseYaml, stringify } from "yaml";
import { projectRoot } from "#test/cli";
import { OWN_IMAGE, taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { anchorsOf, blocks, blocksOf, pages, tokensOf } from "#test/manual/pages";
import { flags, refusalOf } from "#test/manual/parser";
import { describeWith, service } from "#test/needs";
import { usageReply } from "../../libs/github/src/replies.js";
import { warningsOf } from "../../libs/job-file/src/job/checks.js";
import { parseJobFile } from "../../libs/job-file/src/job/parse.js";
import { parseEnvironment } from "../../libs/remote/src/server/environment.js";

const read = (path) => readFileSync(join(projectRoot, path), "utf8");
const exists = (path) => existsSync(join(projectRoot, path));
const spans = pages.flatMap((page) => tokensOf(page, "codespan").map(({ text }) => ({ page, text })));

function isBroken(path, anchor) {
  return !exists(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor));
}

const projectFiles = ["apps", "libs", "scripts", "schemas", "examples", "bench", ".ci"]
  .filter(exists)
  .flatMap((top) =>
    readdirSync(join(projectRoot, top), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(projectRoot, join(entry.parentPath, entry.name))),
  )
  .filter((file) => !file.includes("node_modules"))
  .concat("CHANGELOG.md", "action.yml", "eslint.config.mjs");

describe("the rest of the project", () => {
  it("names only pages and headings of the manual that exist", () => {
    const named = projectFiles
      .filter((file) => !file.endsWith(".test.ts"))
      .flatMap((file) =>
        [...read(file).matchAll(/\b(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)].map(([, page, anchor]) => ({
          file,
          page,
          anchor,
        })),
      );
    expect(named.length).toBeGreaterThan(3);
    expect(named.filter(({ page, anchor }) => isBroken(page, anchor))).toEqual([]);
  });
});

describe("the manual's prose", () => {
  it.for(pages)("%s links only to files and headings that exist", (page) => {
    const broken = tokensOf(page, "link", "image").filter(({ href }) => {
      const [path, anchor] = href.split("#");
      return !/^https?:/.test(href) && isBroken(path ? join(dirname(page), path) : page, anchor);
    });
    expect(broken.map(({ href }) => href)).toEqual([]);
  });

  it.for(pages.filter((page) => /guides|tutorial/.test(page)))("%s can be read in five minutes", (page) => {
    expect(read(page).match(/\S*\w\S*/g)!.length).toBeLessThanOrEqual(1000);
  });

  it("leads from the README to every page", () => {
    const reached = new Set(["README.md"]);
    for (const page of reached) {
      const targets = tokensOf(page, "link").map(({ href }) => join(dirname(page), href.split("#")[0]));
      for (const target of targets) if (pages.includes(target)) reached.add(target);
    }
    expect(pages.filter((page) => !reached.has(page))).toEqual([]);
  });

  it("names only commands that the CLI takes", () => {
    const refused = spans
      .filter(({ text }) => /^benchgate [a-z-]/.test(text))
      .map((span) => ({ ...span, refusal: refusalOf(span.text.replace(/ [A-Z]$/, " 1")) }))
      .filter(({ refusal }) => refusal !== null && !refusal.includes("missing required argument"));
    expect(refused).toEqual([]);
  });

  it("names only flags that the CLI has, on the pages that speak of no other program's", () => {
    const unknown = spans
      .filter(({ page }) =>
        /(action|adapters|agents|deploy-server|fleet|gate|github|harbor|job-files|jobs|report|resume|scaling|security|settings|troubleshooting|trust|tutorial)\.md/.test(
          page,
        ),
      )
      .flatMap(({ page, text }) => (/^-[\w-]+/.exec(text) ?? []).map((flag) => ({ page, flag })))
      .filter(({ flag }) => !flags.includes(flag));
    expect(unknown).toEqual([]);
  });

  it("lists the Action's inputs and outputs", () => {
    const { inputs, outputs } = parseYaml(read("action.yml"));
    const listed = (title) =>
      tokensOf("docs/reference/action.md", "table")
        .find(({ header }) => header[0].text === title)
        .rows.flatMap(([{ text }]) => text.match(/[\w-]+/g))
        .sort();
    expect([listed("Input"), listed("Output")]).toEqual(
      [inputs, outputs].map((it) => Object.keys(it).sort()),
    );
  });

  it("names only scripts and source files that exist", () => {
    const { scripts } = JSON.parse(read("package.json"));
    const missing = spans.filter(({ text }) => {
      const script = /^npm run ([\w:]+)/.exec(text)?.[1];
      const path = /^(?:node )?((?:\.ci|api|apps|bench|examples|libs|schemas|scripts|test)\/[\w./-]*)$/.exec(
        text,
      )?.[1];
      return (script && !(script in scripts)) || (path && !exists(path));
    });
    expect(missing).toEqual([]);
  });
});

describe("the manual's blocks", () => {
  it("are all of a kind that is tested", () => {
    expect(blocks.filter(({ kind }) => kind === undefined)).toEqual([]);
  });

  it("are run by package.test.ts, if they are files of the library's or the plugins' page", () => {
    const packaged = blocksOf("packaged");
    const bodies = packaged.map(({ text }) => text.replace(/^(\/\/|#) .*/, ""));
    const users = [read("test/support/package.ts"), ...bodies].join("\n");
    const names = packaged.flatMap(({ text }) => /^(?:\/\/|#) (\S+)\n/.exec(text)?.[1] ?? []);
    const isUsed = (name) => users.includes(name) || users.includes(`out/${name.replace(/ts$/, "js")}`);
    expect(names.filter((name) => !isUsed(name))).toEqual([]);
  });

  it.for(blocksOf("configuration"))("$page: doctor accepts its benchgate.yaml", async ({ text }) => {
    const cwd = tempFolder({ "benchgate.yaml": text });
    const { diagnoses } = await createBenchgate({ cwd, home: tempFolder() }).doctor({});
    expect(diagnoses.filter(({ subject }) => subject === "configuration")).toEqual([
      { subject: "configuration", status: "ok", message: expect.stringContaining("is valid") },
    ]);
  });

  const example = "examples/jobs/programbench.yaml";
  const jobs = [...blocksOf("job"), { page: example, text: read(example) }];
  it.for(jobs)("$page: its job file loads, and its agents and adapters take their options", async (block) => {
    const job = parseJobFile(Buffer.from(block.text), "job.yaml", {});
    expect(warningsOf(job)).toEqual([]);
    for (const { name, kwargs } of job.agents) await createPart("agents", { name, options: kwargs });
    for (const { adapter, options } of job.datasets)
      if (adapter) await createPart("adapters", { name: adapter, options });
  });

  async function findingsIn(files) {
    const cwd = tempFolder({ ...taskFiles(files, "t"), "benchgate.yaml": OWN_IMAGE });
    const { tasks } = await createBenchgate({ cwd }).check({ paths: ["t"] });
    return tasks[0].findings;
  }

  it.for(blocksOf("task.toml"))("$page: check finds nothing in its task.toml", async ({ text }) => {
    const steps = parseToml(text).steps ?? [];
    const instruction = taskFiles()["instruction.md"];
    const files = Object.fromEntries(steps.map(({ name }) => [`steps/${name}/instruction.md`, instruction]));
    const own = steps.length > 0 ? null : instruction;
    expect(await findingsIn({ ...files, "instruction.md": own, "task.toml": text })).toEqual([]);
  });

  it.for(blocksOf("compose"))("$page: check finds nothing in its Compose file", async ({ text }) => {
    const contexts = Object.values(parseYaml(text).services).flatMap(({ build }) => build ?? []);
    const files = Object.fromEntries(
      contexts.map((path) => [`environment/${path}/Dockerfile`, "FROM debian:12\n"]),
    );
    expect(await findingsIn({ ...files, "environment/docker-compose.yaml": text })).toEqual([]);
  });

  it.for(blocksOf("variables"))("$page: a deploy server reads its variables", ({ text }) => {
    const names = Object.keys(parseEnvironment(text));
    expect(names).toHaveLength(text.split("\n").length);
    for (const name of names)
      expect(read("action.yml") + read("apps/cli/src/init/workflow.ts")).toContain(name);
  });

  it.for(blocksOf("comment"))("$page: its usage is the one that the Action replies with", ({ text }) => {
    expect(usageReply("/test-deploy", "")).toContain(`\`${text}\``);
  });
});

describeWith([service("actionlint", "BENCHGATE_TEST_WORKFLOWS")], "the manual's workflow steps", () => {
  it.for(blocksOf("workflow steps"))(
    "$page: they satisfy actionlint, after the gate's step",
    async (block) => {
      const { path: cwd } = makeUpstream().clone();
      await initRepository({ cwd, action: "my-org/benchgate@main" });
      const file = ".github/workflows/benchgate.yml";
      const workflow = parseYaml(readFileSync(join(cwd, file), "utf8"));
      const { steps } = workflow.jobs.gate;
      // Only of a local action does it know the outputs.
      Object.assign(steps.at(-1), { id: "gate", uses: "./local" });
      steps.push(...parseYaml(block.text));
      writeFiles(cwd, { [file]: stringify(workflow), "local/action.yml": read("action.yml") });
      const actionlint = join(process.env.BENCHGATE_TEST_WORKFLOWS, "actionlint");
      expect(
        execFileSync("sh", ["-c", '"$0" 2>&1 || echo failed', actionlint], { cwd, encoding: "utf8" }),
      ).toBe("");
    },
  );
});
