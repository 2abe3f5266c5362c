import { mkdir, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { Gateway, Image, Networks, Registry, SandboxProvider, Services } from "@benchgate/registry";
import {
  describeFinding,
  getOrAdd,
  taskError,
  toFailure,
  stepTasks,
  type Task,
  type TaskReading,
  type Trial,
} from "@benchgate/task";
import { Images } from "./build/images.js";
import { DiskWatch } from "./disk/watch.js";
import { redactorOf } from "./redact/trial-secrets.js";
import { runTrial } from "./run-trial.js";
import { hasOuterState, withSeparateVerifiers } from "./spec/environment-source.js";
import { agentOf, needsOf, providerOf, verifierNameOf, verifierOf } from "./spec/plugins.js";
import type { ImageControl, Executor, RunSettings, TrialControl, TrialSpec } from "./spec/spec.js";
import { visibleVariables } from "./spec/variables.js";
import { TrialContext, type TrialDependencies } from "./state/context.js";
import { TrialRecord } from "./state/record.js";

const NOT_SEPARATED = {
  kind: "verifier-not-separate",
  message:
    'separateVerifier was not applied, as fresh side services and volumes would lack the agent\'s work. Set environment_mode = "separate" under [verifier], and list what to take from each service in artifacts.',
};

/** Runs trials in this process. */
export class InProcessExecutor implements Executor {
  /** Keyed by the settings, which all specs of a run share, so that the images are forgotten when the run ends. */
  readonly #images = new WeakMap<RunSettings, Images>();
  readonly #disks = new DiskWatch();

  constructor(
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly gateway: Gateway,
    private readonly networks: Networks,
  ) {}

  async images(spec: TrialSpec, control: ImageControl): Promise<Image[]> {
    const { task } = spec.reading;
    return task ? this.#imagesOf(spec.settings, await this.#providerOf(spec)).forTask(task, control) : [];
  }

  async tags(
    spec: TrialSpec,
    wanted: (name: string) => boolean,
    control: ImageControl,
  ): Promise<Map<string, string>> {
    const { task } = spec.reading;
    const provider = await this.#providerOf(spec);
    // A hosted service looks names up itself, and starts a sandbox to answer.
    if (!task || !provider.capabilities.namedImages || !provider.machine) return new Map();
    return this.#imagesOf(spec.settings, provider).tagsOf(task, wanted, control);
  }

  async run(spec: TrialSpec, control: TrialControl): Promise<Trial> {
    const { identity, reading } = spec;
    const record = new TrialRecord(identity, control.onEvent);
    for (const finding of reading.findings) {
      if (finding.severity === "warning")
        record.warn({ kind: finding.rule, message: `${identity.taskPath}/${describeFinding(finding)}` });
    }
    if (identity.agent === "oracle" && reading.task?.declaresNoOracle && !reading.task.hasSolution)
      return record.skipped({ kind: "no-oracle", message: "The task declares that it has no oracle." });

    const endDiskWatch = this.#disks.begin([this.services.home, dirname(control.dir)]);
    let provider: SandboxProvider | undefined;
    let credentials: readonly string[] = [];
    let trial: Trial;
    try {
      const task = loadedTask(reading);
      const [agent, dependencies] = await Promise.all([
        control.script?.agent ?? agentOf(spec, this.registry),
        this.#dependenciesOf(spec),
      ]);
      provider = dependencies.provider;
      credentials = needsOf(agent, identity.model)?.credentials ?? [];
      // A verifier that reads submissions itself has an isolation of its own.
      const separates = spec.settings.config.separateVerifier && !dependencies.verifier.readsSubmission;
      const context = new TrialContext(spec, agent, dependencies, control, record);
      trial = record.scored(await runTrial(separates ? separatedIfPossible(task, record) : task, context));
    } catch (error) {
      trial = record.failed(toFailure(control.signal.aborted ? control.signal.reason : error));
    }

    const redactor = redactorOf(spec, this.services.env, credentials);
    try {
      await redactor.folder(control.dir);
    } catch (error) {
      // Logs that may still hold a secret must not stay.
      await rm(control.dir, { recursive: true, force: true }).catch(() => undefined);
      await mkdir(control.dir).catch(() => undefined);
      trial = record.failed(toFailure(error));
    }
    const diskFull = await endDiskWatch(provider);
    if (diskFull && !control.signal.aborted) trial = record.failed(toFailure(diskFull));
    return { ...redactor.data(trial), ...identity };
  }

  #providerOf({ identity: { sandbox }, settings }: TrialSpec): Promise<SandboxProvider> {
    return providerOf(sandbox, settings.config, this.registry);
  }

  #imagesOf(settings: RunSettings, provider: SandboxProvider): Images {
    const variables = visibleVariables(this.services.env, settings.variables);
    return getOrAdd(this.#images, settings, () => new Images(provider, settings, variables));
  }

  async #dependenciesOf(spec: TrialSpec): Promise<TrialDependencies> {
    const { reading, settings } = spec;
    const [provider, verifier] = await Promise.all([
      this.#providerOf(spec),
      verifierOf(verifierNameOf(reading.task, settings.config), settings.config, this.registry),
    ]);
    return {
      provider,
      verifier,
      oracle: () => this.registry.get("agents", "oracle", undefined),
      images: this.#imagesOf(settings, provider),
      networks: this.networks,
      gateway: this.gateway,
      hostVariables: visibleVariables(this.services.env, settings.variables),
    };
  }
}

function loadedTask({ task, findings }: TaskReading): Task {
  if (task) return task;
  const errors = findings.filter((finding) => finding.severity === "error");
  throw taskError("task-invalid", errors.map(describeFinding).join("\n"));
}

/** Applies the setting `separateVerifier`, or warns that the task's side services and volumes prevent it. */
function separatedIfPossible(task: Task, record: TrialRecord): Task {
  if (!hasOuterState(task)) return withSeparateVerifiers(task);
  if (stepTasks(task).some(({ verifier }) => !verifier.separate)) record.warn(NOT_SEPARATED);
  return task;
}
