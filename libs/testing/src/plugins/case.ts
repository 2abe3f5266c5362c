import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Benchgate } from "@benchgate/platform";
import { PLUGIN_API_VERSION, type Kind, type Kinds, type PluginSource } from "@benchgate/registry";
import type { Trial, Variables } from "@benchgate/task";

/** One part of a plugin. */
export interface PluginSubject {
  /** As `createBenchgate` takes it, or a list with those that it needs. Leave it out for one of benchgate's own parts. */
  plugin?: PluginSource | readonly PluginSource[];
  name: string;
  options?: Readonly<Record<string, unknown>>;
  /** Over this process's variables, such as a scripted model's. */
  env?: Variables;
  /** The provider that trials run on. The default is `local` on Linux, and `docker` elsewhere. */
  sandbox?: string;
  /** Texts by path, over those of a sample task whose solution writes 42 to `/app/answer.txt`. */
  task?: Readonly<Record<string, string>>;
}

export interface PluginCase<Subject = PluginSubject> {
  name: string;
  /** Rejects if the subject does not conform. */
  run(subject: Subject): Promise<void>;
}

/** Loads the plugin and creates its part, as benchgate would. */
export async function createPart<K extends Kind>(kind: K, subject: PluginSubject): Promise<Kinds[K]> {
  const { loadRegistry } = await import("@benchgate/platform");
  const registry = await loadRegistry(instanceOptions(subject));
  return registry.get(kind, subject.name, subject.options);
}

function instanceOptions({ plugin, env }: PluginSubject): {
  plugins: PluginSource[];
  env: NodeJS.ProcessEnv;
} {
  return { plugins: [plugin ?? []].flat(), env: { ...process.env, ...env } };
}

/** The name under which the harness meets a part that a case has wrapped. */
export const UNDER_TEST = "under-test";

const SAMPLE_TASK = {
  "task.toml": 'schema_version = "1.4"\n',
  "instruction.md": "Write the number 42, and nothing else, to the file /app/answer.txt.\n",
  "environment/Dockerfile": "FROM debian:bookworm-slim\nWORKDIR /app\n",
  "solution/solve.sh": "#!/bin/sh\necho 42 > /app/answer.txt\n",
  "tests/test.sh":
    '#!/bin/sh\nif [ "$(cat /app/answer.txt)" = 42 ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n',
};

/** A folder for one case, and the real harness to run in it. */
export class Workbench {
  constructor(
    readonly folder: string,
    private readonly subject: PluginSubject,
  ) {}

  async writeTask(name = "task", changes: PluginSubject["task"] = {}): Promise<string> {
    for (const [path, text] of Object.entries({ ...SAMPLE_TASK, ...this.subject.task, ...changes })) {
      const file = join(this.folder, name, path);
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, text);
    }
    return join(this.folder, name);
  }

  /** An instance that has `part` as `UNDER_TEST`, and the `config` for its calls. */
  async harness<K extends Kind>(kind: K, part: Kinds[K]): Promise<{ benchgate: Benchgate; config: string }> {
    const { createBenchgate } = await import("@benchgate/platform");
    const { sandbox = process.platform === "linux" ? "local" : "docker" } = this.subject;
    const config = join(this.folder, "benchgate.yaml");
    await writeFile(
      config,
      JSON.stringify({ sandbox, retries: 0, ...(kind === "verifiers" && { verifier: UNDER_TEST }) }),
    );
    const definition = {
      name: UNDER_TEST,
      description: "The subject of a conformance case",
      create: () => part,
    };
    const { plugins, env } = instanceOptions(this.subject);
    plugins.push({ name: "conformance", apiVersion: PLUGIN_API_VERSION, [kind]: [definition] });
    return { benchgate: createBenchgate({ plugins, env }), config };
  }

  async trials<K extends Kind>(
    kind: K,
    part: Kinds[K],
    job: { path: string; agent: string; models?: string[]; attempts?: number },
  ): Promise<Trial[]> {
    const { benchgate, config } = await this.harness(kind, part);
    const jobsDir = await mkdtemp(join(this.folder, "jobs-"));
    return (await benchgate.run({ ...job, config, jobsDir })).trials;
  }
}

export function pluginCase<Subject extends PluginSubject>(
  name: string,
  body: (subject: Subject, bench: Workbench) => Promise<void>,
): PluginCase<Subject> {
  async function run(subject: Subject): Promise<void> {
    const folder = await realpath(await mkdtemp(join(tmpdir(), "benchgate-conformance-")));
    try {
      await body(subject, new Workbench(folder, subject));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
  return { name, run };
}
