// The gate's real services, with git, sandboxes and the auditor replaced.
import { auditModule, Auditor } from "@benchgate/audit";
import { lintModule } from "@benchgate/lint";
import { loadPlugin, Registry, tokens } from "@benchgate/registry";
import { runnerTokens, Runs } from "@benchgate/runner";
import { jobStoreToken } from "@benchgate/store";
import { Container } from "inversify";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { aTrial } from "#test/results";
import { Gate, gateModule, stagesModule } from "../src/index.js";

const needs = (model) => ({ api: "anthropic", model, credentials: ["KEY"] });
const agent = (name, own) => ({ name, description: "", create: () => ({ version: "1", run() {}, ...own }) });
const agents = [
  agent("oracle", { free: true }),
  agent("nop", { free: true }),
  agent("finance-zero", { needs, defaultModel: "m" }),
  agent("claude-code", { needs }),
];

/** A stage's definition. `own` is its `run`, or the whole stage. */
export const stage = (name, own, rules?) => ({
  name,
  description: "",
  rules,
  create: () => ({ paid: false, ...(typeof own === "function" ? { run: own } : own) }),
});

/** A `run` that gives every task these findings. */
export const finding =
  (...findings) =>
  async (tasks) =>
    tasks.map(({ path }) => ({ path, findings }));

/**
 * Gates a pull request. `head` and `base` hold changes to a sound task's files, by the task's name. `outcome` gives
 * changes to a spec's trial, and `audit` the findings of an audit of a version.
 */
export async function fakeGate({
  head = { t: {} },
  base = {},
  yaml = "",
  headYaml = yaml,
  plugin = {},
  outcome = () => ({}),
  audit = () => [],
  hasKey = true,
  signal = new AbortController().signal,
  ...request
} = {}) {
  const versions = { head, base };
  const configOf = (commit) => (commit === "head" ? headYaml : yaml);
  const change = {
    ...{ headSha: "a".repeat(40), baseSha: "b".repeat(40), ownCommits: true, workTree: null },
    readFile: async (_path, commit) => Buffer.from(configOf(commit)),
    differs: async (_path, one, other) => configOf(one) !== configOf(other),
    caveats: async () => [],
    baseTasks: async () => Object.keys(base).map((name) => ({ path: `tasks/${name}`, instruction: "" })),
    changedTasks: async () => ({
      ...{ untested: [], ignored: [], strayFiles: [] },
      tasks: Object.keys(head).map((name) => ({
        ...{ name, path: `tasks/${name}`, renamedFrom: null, changedBaseImages: [] },
        change: name in base ? "modified" : "added",
      })),
    }),
    async exportTask(path, _layout, root, from = "head") {
      const files = versions[from][path.slice("tasks/".length)];
      if (files instanceof Error) throw files;
      writeFiles(root, taskFiles(files, path));
      return [];
    },
  };

  const [ran, audited, events] = [[], [], []];
  async function trialOf({ identity, skip }) {
    if (skip) return aTrial({ ...identity, status: "skipped", reward: null, marks: [skip] });
    ran.push(`${identity.agent} ${identity.task}`);
    return aTrial({ ...identity, reward: identity.agent === "oracle" ? 1 : 0, ...(await outcome(identity)) });
  }
  const run = {
    id: "run",
    scratchDir: tempFolder(),
    prepare: async () => "local",
    trials: { run: (specs) => Promise.all(specs.map(trialOf)) },
  };
  const auditor = {
    async audit({ task, dir }) {
      const version = dir.endsWith("audit-of-base") ? "base" : "head";
      audited.push(`${version} ${task.path}`);
      return { audit: { probes: [] }, findings: audit(version, task.path), freeTrials: [] };
    },
  };

  const container = new Container({ defaultScope: "Singleton" });
  container.load(stagesModule, lintModule, auditModule, gateModule);
  const services = { home: tempFolder(), env: {} };
  const parts = { name: "parts", apiVersion: 1, agents, verifiers: [agent("test-script")] };
  const outside = await loadPlugin({ name: "outside", apiVersion: 1, ...plugin }, ".", services);
  const registry = new Registry([...container.getAll(tokens.plugin), parts, outside], services);
  container.rebind(Auditor).toConstantValue(auditor);
  container.bind(Runs).toConstantValue({ with: (_control, work) => work(run) });
  container.bind(jobStoreToken).toConstantValue(() => ({ close: async () => undefined }));
  container.bind(runnerTokens.fleet).toConstantValue(null);
  container.bind(tokens.changeSource).toConstantValue({ open: async () => change });
  container.bind(tokens.gateway).toConstantValue({ credential: () => (hasKey ? {} : undefined) });
  container.bind(tokens.registry).toConstantValue(registry);
  container.bind(tokens.services).toConstantValue(services);
  container.bind(tokens.cwd).toConstantValue(services.home);

  const output = await container
    .get(Gate)
    .run({ pr: 1, ...request }, { signal, onEvent: (event) => events.push(event) });
  return {
    ...output,
    ran,
    audited,
    stages: events.flatMap((event) => event.stage ?? []),
    /** Each task's verdict, then its error's kind and its findings' rules. */
    verdicts: output.tasks.map(({ verdict, error, findings }) =>
      [verdict, ...(error ? [error.kind] : []), ...findings.map(({ rule }) => rule)].join(" "),
    ),
  };
}
