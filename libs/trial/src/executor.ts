import { mkdir, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { Gateway, Image, Networks, Registry, SandboxProvider, Services } from "@benchgate/registry";
import {
  describeFinding,
  taskError,
  taskOfStep,
  toFailure,
  turnsOf,
  type Task,
  type Trial,
} from "@benchgate/task";
import { DiskWatch } from "./disk/watch.js";
import { Images, type ImageControl } from "./images.js";
import { agentOf, providerOf, verifierNameOf, verifierOf } from "./parts.js";
import { hasOuterState, withSeparateVerifier } from "./place.js";
import { TrialRecord } from "./record.js";
import { runTrial } from "./run-trial.js";
import { TrialScope, type TrialParts } from "./scope.js";
import { redactorOf } from "./secrets.js";
import type { Executor, RunSettings, TrialControl, TrialSpec } from "./spec.js";
import { imagesOfTask, tagsOfTask } from "./task-images.js";
import { visibleVariables } from "./variables.js";

const NOT_SEPARATED = {
  kind: "verifier-not-separate",
  message:
    'separateVerifier was not applied, as fresh side services and volumes would lack the agent\'s work. Set environment_mode = "separate" under [verifier], and list what to take from each service in artifacts.',
};

/** Runs trials in this process. */
export class InProcessExecutor implements Executor {
  /** Keyed by the settings, which all specs of a run share, so that it goes when the run does. */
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
    if (!task) return [];
    const images = this.#imagesOf(spec.settings, await this.#providerOf(spec));
    return imagesOfTask(task, images, control);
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
    return tagsOfTask(task, this.#imagesOf(spec.settings, provider), wanted, control);
  }

  async run(spec: TrialSpec, control: TrialControl): Promise<Trial> {
    const record = new TrialRecord(spec.identity, control.onEvent);
    const diskFilled = this.#disks.begin([this.services.home, dirname(control.dir)]);
    let provider: SandboxProvider | undefined;
    const credentials: string[] = [];
    let trial: Trial;
    try {
      const task = loadedTask(spec, record);
      if (spec.identity.agent === "oracle" && task.declaresNoOracle && !task.hasSolution) {
        await diskFilled(undefined);
        return record.skipped({ kind: "no-oracle", message: "The task declares that it has no oracle." });
      }
      const parts = await this.#partsFor(spec, task, control);
      ({ provider } = parts);
      const { model } = spec.identity;
      if (model !== null) credentials.push(...(parts.agent.needs?.(model).credentials ?? []));
      // A verifier that reads submissions itself has an isolation of its own.
      const wanted = spec.settings.config.separateVerifier && !parts.verifier.readsSubmission;
      const separated = wanted && !hasOuterState(task);
      if (wanted && !separated && turnsOf(task).some(({ verifier }) => !verifier.separate))
        record.warn(NOT_SEPARATED);
      const scope = new TrialScope(spec, parts, control, record);
      trial = record.scored(await runTrial(separated ? withSeparateVerifiers(task) : task, scope));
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
    const full = await diskFilled(provider);
    if (full && !control.signal.aborted) trial = record.failed(toFailure(full));
    return { ...redactor.data(trial), ...spec.identity };
  }

  #providerOf({ identity: { sandbox }, settings }: TrialSpec): Promise<SandboxProvider> {
    return providerOf(sandbox, settings.config, this.registry);
  }

  #imagesOf(settings: RunSettings, provider: SandboxProvider): Images {
    const images =
      this.#images.get(settings) ??
      new Images(provider, settings, visibleVariables(this.services.env, settings.variables));
    this.#images.set(settings, images);
    return images;
  }

  async #partsFor(spec: TrialSpec, task: Task, { script }: TrialControl): Promise<TrialParts> {
    const { settings } = spec;
    const [agent, provider, verifier] = await Promise.all([
      script?.agent ?? agentOf(spec, this.registry),
      this.#providerOf(spec),
      verifierOf(verifierNameOf(task, settings.config), settings.config, this.registry),
    ]);
    const images = this.#imagesOf(settings, provider);
    const hostVariables = visibleVariables(this.services.env, settings.variables);
    return {
      agent,
      oracle: () => this.registry.get("agents", "oracle", undefined),
      provider,
      verifier,
      images,
      hostVariables,
      gateway: this.gateway,
      networks: this.networks,
    };
  }
}

function withSeparateVerifiers(task: Task): Task {
  const steps = task.steps.map((step) => ({
    ...step,
    verifier: withSeparateVerifier(taskOfStep(task, step)).verifier,
  }));
  return { ...withSeparateVerifier(task), steps };
}

function loadedTask({ identity, reading: { task, findings } }: TrialSpec, record: TrialRecord): Task {
  for (const finding of findings) {
    if (finding.severity === "warning")
      record.warn({ kind: finding.rule, message: `${identity.taskPath}/${describeFinding(finding)}` });
  }
  if (task) return task;
  const errors = findings.filter((finding) => finding.severity === "error");
  throw taskError("task-invalid", errors.map(describeFinding).join("\n"));
}
