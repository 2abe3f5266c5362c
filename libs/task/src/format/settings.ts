import type {
  EnvironmentSettings,
  Healthcheck,
  McpServer,
  NetworkPolicy,
  SeparateVerifier,
  Step,
  Task,
} from "../model/task.js";
import { canonicalHost } from "../network/hosts.js";
import type { Config, NetworkKeys, StepConfig } from "./schema.js";

type Environment = Config["environment"];
type Settings = Omit<
  Task,
  "dir" | "name" | "instruction" | "hasDockerfile" | "hasSolution" | "steps" | "folders"
>;

export const VERIFIER_TIMEOUT_SEC = 600;

/** As in Harbor and Docker, an empty text or a limit of 0 sets nothing. */
function orNull<T extends string | number>(value: T | undefined): T | null {
  return value === undefined || value === "" || value === 0 ? null : value;
}

function networkOf(keys: NetworkKeys & { allow_internet?: boolean }): NetworkPolicy {
  const mode = keys.network_mode ?? (keys.allow_internet === false ? "no-network" : "public");
  if (mode !== "allowlist") return { mode };
  return { mode, allowedHosts: (keys.allowed_hosts ?? []).flatMap((host) => canonicalHost(host) ?? []) };
}

export function settingsOf(
  { task, metadata, artifacts, environment, agent, solution, verifier, multi_step_reward_strategy }: Config,
  hasTestsDockerfile: boolean,
): Settings {
  const networkDuring = (phase: NetworkKeys, baseline = environment): NetworkPolicy =>
    networkOf(phase.network_mode ? phase : baseline);
  return {
    packageName: task?.name ?? null,
    metadata,
    declaresNoOracle: metadata.benchgate?.no_oracle ?? false,
    waivers: metadata.benchgate?.waive ?? {},
    artifacts: artifacts.map(({ source, destination, exclude, service }) => ({
      source,
      destination: orNull(destination),
      exclude,
      ...(service !== "main" && { service }),
    })),
    environment: environmentOf(environment),
    agent: { timeoutSec: agent.timeout_sec ?? null, user: orNull(agent.user), network: networkDuring(agent) },
    solution,
    rewardStrategy: multi_step_reward_strategy ?? "mean",
    verifier: {
      name: metadata.benchgate?.verifier ?? null,
      separate: separateOf(verifier, environment, hasTestsDockerfile),
      timeoutSec: verifier.timeout_sec ?? VERIFIER_TIMEOUT_SEC,
      user: orNull(verifier.user),
      network: networkDuring(verifier, verifier.environment),
      env: verifier.env,
      collect: verifier.collect.map(({ command, timeout_sec, user, service }) => ({
        command,
        timeoutSec: timeout_sec,
        user: orNull(user),
        ...(service !== "main" && { service }),
      })),
    },
  };
}

/** Whether `tests/` has a Dockerfile or a Compose file: the task's, and the step's own. */
export interface TestsDockerfiles {
  ofTask: boolean;
  ofStep: boolean;
}

/** A step's settings over the task's. As in Harbor, the verifier's time limit is not inherited. */
export function stepSettingsOf(
  config: Config,
  step: StepConfig,
  dockerfiles: TestsDockerfiles,
): Omit<Step, "instruction" | "hasSolution" | "folders"> {
  const networkOver = (own: NetworkKeys, inherited: NetworkKeys): NetworkKeys => {
    const { network_mode, allowed_hosts } = own.network_mode ? own : inherited;
    return { network_mode, allowed_hosts };
  };
  const separate = stepIsSeparate(config, step);
  const ownImage = orNull(step.verifier.environment?.docker_image);
  const bundlesOwn = ownImage !== null || dockerfiles.ofStep;
  const table = step.verifier.environment ?? config.verifier.environment;
  const docker_image = bundlesOwn ? (ownImage ?? undefined) : config.verifier.environment?.docker_image;
  const { artifacts, agent, verifier } = settingsOf(
    {
      ...config,
      artifacts: [...config.artifacts, ...step.artifacts],
      agent: { ...config.agent, ...step.agent, ...networkOver(step.agent, config.agent) },
      verifier: {
        timeout_sec: step.verifier.timeout_sec,
        user: step.verifier.user ?? config.verifier.user,
        env: { ...config.verifier.env, ...step.verifier.env },
        ...networkOver(step.verifier, config.verifier),
        environment_mode: separate ? "separate" : "shared",
        environment: separate && table ? { ...table, docker_image } : undefined,
        collect: [...config.verifier.collect, ...step.verifier.collect],
      },
    },
    dockerfiles.ofStep || dockerfiles.ofTask,
  );
  if (verifier.separate && bundlesOwn) verifier.separate.ofStep = step.name;
  const { name, min_reward = {}, healthcheck } = step;
  return {
    name,
    minReward: typeof min_reward === "number" ? { reward: min_reward } : min_reward,
    healthcheck: healthcheck ? healthcheckOf(healthcheck) : null,
    artifacts,
    agent,
    verifier,
  };
}

export function stepIsSeparate(config: Config, { verifier }: StepConfig): boolean {
  return isSeparate(verifier) || (verifier.environment_mode === undefined && isSeparate(config.verifier));
}

/** Whether the task names a verifier that does not run `tests/test.sh`. */
export function hasOwnVerifier({ metadata }: Config): boolean {
  return (metadata.benchgate?.verifier ?? "test-script") !== "test-script";
}

export function isSeparate(verifier: Config["verifier"]): boolean {
  return verifier.environment_mode === "separate" || verifier.environment !== undefined;
}

/** The image is the verifier's own `docker_image`, else that of `tests/Dockerfile`, else the agent's. */
function separateOf(
  verifier: Config["verifier"],
  agents: Environment,
  hasTestsDockerfile: boolean,
): SeparateVerifier | null {
  if (!isSeparate(verifier)) return null;
  const own = orNull(verifier.environment?.docker_image);
  const bundlesTests = own !== null || hasTestsDockerfile;
  const dockerImage = bundlesTests ? own : orNull(agents.docker_image);
  return { environment: { ...environmentOf(verifier.environment ?? agents), dockerImage }, bundlesTests };
}

function environmentOf(table: Environment): EnvironmentSettings {
  return {
    buildTimeoutSec: table.build_timeout_sec,
    dockerImage: orNull(table.docker_image),
    workdir: orNull(table.workdir),
    skillsDir: orNull(table.skills_dir),
    limits: {
      cpus: orNull(table.cpus),
      memoryMb: orNull(table.memory_mb ?? table.memory),
      storageMb: orNull(table.storage_mb ?? table.storage),
    },
    network: networkOf(table),
    env: table.env,
    healthcheck: table.healthcheck ? healthcheckOf(table.healthcheck) : null,
    mcpServers: table.mcp_servers.map(mcpServerOf),
  };
}

function healthcheckOf(table: NonNullable<Environment["healthcheck"]>): Healthcheck {
  return {
    command: table.command,
    intervalSec: table.interval_sec,
    timeoutSec: table.timeout_sec,
    startPeriodSec: table.start_period_sec,
    startIntervalSec: table.start_interval_sec,
    retries: table.retries,
  };
}

function mcpServerOf({ transport, url, command, ...rest }: Environment["mcp_servers"][number]): McpServer {
  return {
    ...rest,
    transport: transport === "http" ? "streamable-http" : transport,
    url: orNull(url),
    command: orNull(command),
  };
}
