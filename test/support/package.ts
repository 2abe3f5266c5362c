import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { expect } from "vitest";
import { projectRoot } from "./cli.js";
import { taskFiles, tempFolder, writeFiles } from "./files.js";
import { makeUpstream, Repository } from "./git.js";
import { service } from "./needs.js";

export const registry = service("npm's settings", "BENCHGATE_TEST_NPMRC");
export const tool = (name: string) => join(projectRoot, "node_modules/.bin", name);

/** Runs a line of sh, and gives its output. It throws unless the exit code is the expected one. */
export async function sh(line: string, cwd: string, { env = {}, code = 0, ...more } = {}) {
  const npm = {
    npm_config_userconfig: process.env.BENCHGATE_TEST_NPMRC,
    ...{ npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_update_notifier: "false" },
    // With this, an optional native addon fails to build at once, as it does with no compiler.
    npm_config_nodedir: "/nonexistent",
  };
  const child = spawn("sh", ["-ec", line], {
    ...{ cwd, env: { ...process.env, ...npm, ...env }, stdio: ["ignore", "pipe", "pipe"] },
    ...more,
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (output[name] += text));
  const [ended] = await once(child, "close");
  if (ended !== code) throw new Error(`${line} exited with ${ended}:\n${output.stdout}\n${output.stderr}`);
  return output.stdout;
}

/** The work tree as it is now, committed in `folder`. */
export function snapshot(folder: string) {
  const files = new Repository(projectRoot).git(
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  );
  for (const file of files.split("\0").filter((name) => name && existsSync(join(projectRoot, name))))
    cpSync(join(projectRoot, file), join(folder, file));
  const copy = new Repository(folder);
  copy.git("init", "--quiet");
  copy.git("add", ".");
  copy.git("commit", "--quiet", "--message=Snapshot");
  return folder;
}

/** Runs `npm pack` in a snapshot, and gives the tarball. */
export async function pack(source: string) {
  symlinkSync(join(projectRoot, "node_modules"), join(source, "node_modules"));
  const name = await sh("npm pack --silent", source);
  rmSync(join(source, "node_modules"));
  return join(source, name.trim());
}

/** One installation, in a folder that has nothing else. `node` is the folder of another Node's programs. */
export class Installation {
  constructor(
    readonly folder: string,
    readonly global: boolean,
    readonly node = dirname(process.execPath),
  ) {}

  get modules() {
    return join(this.folder, this.global ? "lib/node_modules/benchgate/node_modules" : "node_modules");
  }

  sh(line: string, cwd = this.folder, { env = {}, code = 0 } = {}) {
    const bin = join(this.folder, this.global ? "bin" : "node_modules/.bin");
    const PATH = [bin, this.node, process.env.PATH].join(":");
    return sh(line, cwd, { env: { PATH, BENCHGATE_HOME: join(this.folder, "home"), ...env }, code });
  }

  async install(spec: string) {
    writeFiles(this.folder, { "package.json": '{ "private": true, "type": "module" }' });
    await this.sh(`npm install ${this.global ? "--global --prefix ." : ""} '${spec}'`);
    return this;
  }

  /** A user's folder, from which the package resolves only if it is a dependency. */
  project(files = {}) {
    const folder = tempFolder({ "package.json": '{ "type": "module" }', ".git/HEAD": "", ...files });
    if (!this.global) symlinkSync(this.modules, join(folder, "node_modules"));
    return folder;
  }
}

const PLUGIN_PAGES = ["guides/plugins.md", "reference/plugins.md"];

function codeOf(pages: string[]) {
  const text = pages.map((page) => readFileSync(join(projectRoot, "docs", page), "utf8")).join("\n");
  const blocks = marked.lexer(text).filter(({ type }) => type === "code");
  const files = blocks
    .filter(({ lang }) => lang !== "sh")
    .map(({ text }) => [/^(?:\/\/|#) (\S+)\n/.exec(text)[1], text]);
  return {
    files: Object.fromEntries(files),
    commands: blocks.filter(({ lang }) => lang === "sh").map(({ text }) => text),
  };
}

const STRICT = {
  strict: true,
  module: "NodeNext",
  target: "ES2023",
  experimentalDecorators: true,
  outDir: "out",
};

/** Pull request 1 adds the tasks of examples/, as in `npm start`. */
function samplePullRequest() {
  const root = join(projectRoot, "examples");
  const files = readdirSync(join(root, "tasks"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  const upstream = makeUpstream({ "benchgate.yaml": "sandbox: local\ngate: { audit: false }\n" });
  upstream.openPullRequest(
    1,
    Object.fromEntries(files.map((file) => [file.slice(root.length + 1), readFileSync(file)])),
  );
  return upstream.clone().path;
}

/** What a new user does with an installation, by name. */
export const journeys = {
  async "has none of the optional peers"(it: Installation) {
    expect(readdirSync(it.modules)).toContain("dockerode");
    expect(readdirSync(it.modules).filter((name) => /temporal|aws|daytona|^typescript$/.test(name))).toEqual(
      [],
    );
  },

  async "gates the sample pull request"(it: Installation) {
    const { tasks } = JSON.parse(
      await it.sh("benchgate gate --pr 1 --json", samplePullRequest(), { code: 1 }),
    );
    expect(tasks).toMatchObject([
      { name: "sales-total", verdict: "fail" },
      { name: "word-count", verdict: "pass" },
    ]);
  },

  async "compiles the manual and the examples as strict TypeScript, and runs the library's programs"(
    it: Installation,
  ) {
    const folder = it.project({
      ...codeOf([...PLUGIN_PAGES, "reference/library.md"]).files,
      ...taskFiles({}, "tasks/t"),
      "benchgate.yaml": "sandbox: local\n",
      "wrong.ts": `import { createBenchgate } from "benchgate";
        import { agentConformance } from "benchgate/testing";
        import { parseXml } from "benchgate/kit";
        // @ts-expect-error The source is text.
        await parseXml(Buffer.from("<testsuite/>"), { strict: true });
        // @ts-expect-error A misspelt option.
        void createBenchgate().run({ agents: ["nop"] });
        // @ts-expect-error A reward may be null.
        const reward: number | undefined = (await createBenchgate().run({})).trials[0]?.reward;
        // @ts-expect-error A subject has a name.
        await agentConformance[0]?.run({});`,
      "tsconfig.json": JSON.stringify({ compilerOptions: STRICT }),
    });
    if (it.global) {
      mkdirSync(join(folder, "node_modules"));
      for (const name of ["zod", "tsyringe", "inversify"])
        symlinkSync(join(it.modules, name), join(folder, "node_modules", name));
      symlinkSync(dirname(it.modules), join(folder, "node_modules/benchgate"));
    }
    cpSync(join(projectRoot, "examples/plugins"), join(folder, "examples"), { recursive: true });
    await it.sh(tool("tsc"), folder);
    expect(await it.sh(`node ${folder}/out/gate.js`, samplePullRequest())).toMatch(
      /^sales-total: fail\nword-count: pass\n/,
    );
    expect(await it.sh("node out/job.js; node out/job.js orcale", folder)).toMatch(
      /^t: 1\nusage: .*Did you mean oracle/,
    );
    await it.sh("node --test guess.test.mjs ask.test.mjs forty-two.test.mjs", folder);
  },

  async "runs the commands and the plugins of the manual"(it: Installation) {
    const { files, commands } = codeOf(PLUGIN_PAGES);
    const config = `${files["benchgate.yaml"]}\nsandbox: local\n`;
    const folder = it.project({ ...files, ...taskFiles({}, "tasks/t"), "benchgate.yaml": config });
    const output = await it.sh(commands.join("\n"), folder);
    expect(output).toContain("owner-missing");
    const rewards = readdirSync(join(folder, "jobs"), { recursive: true }).filter((path) =>
      path.endsWith("reward.txt"),
    );
    expect(rewards.map((path) => readFileSync(join(folder, "jobs", path), "utf8"))).toEqual([
      "1\n",
      "1\n",
      "1\n",
    ]);
  },
};
