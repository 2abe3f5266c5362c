import { isDeepStrictEqual } from "node:util";
import type { Adjustments } from "@benchgate/store";
import type { EnvironmentSettings, NetworkPolicy, Step, Task, TaskReading } from "@benchgate/task";

/** The task as a job runs it with one of its agents. Without adjustments, it is the same object. */
export function adjust(reading: TaskReading, job?: Adjustments, entry?: Adjustments): TaskReading {
  const { task } = reading;
  const changes = { ...job, ...entry };
  if (!task || Object.keys(changes).length === 0) return reading;
  const servers = [...task.environment.mcpServers, ...(changes.mcpServers ?? [])];
  const environment = {
    ...adjustEnvironment(task.environment, task, changes, task.hasDockerfile),
    mcpServers: [...new Map(servers.map((server) => [server.name, server])).values()],
  };
  const steps = task.steps.map((step) => ({ ...step, ...adjustPhases(step, task, changes) }));
  return { ...reading, task: { ...task, ...adjustPhases(task, task, changes), environment, steps } };
}

/** What a task and each of its steps have for themselves. */
type Phases = Pick<Step, "instruction" | "artifacts" | "agent" | "verifier">;

function adjustPhases(
  { instruction, artifacts, agent, verifier }: Phases,
  task: Task,
  changes: Adjustments,
): Phases {
  const limit = (seconds: number, most = Infinity, multiplier = 1): number =>
    Math.min(seconds, most) * multiplier;
  const agentSec = changes.agentTimeoutSec ?? agent.timeoutSec;
  const { separate } = verifier;
  const own = separate && adjustEnvironment(separate.environment, task, changes, false);
  return {
    instruction: [instruction, ...(changes.instructions ?? [])].join("\n\n"),
    artifacts: [
      ...artifacts,
      ...(changes.artifacts ?? []).filter((added) => !artifacts.some((it) => isDeepStrictEqual(it, added))),
    ],
    agent: {
      ...agent,
      timeoutSec: agentSec === null ? null : limit(agentSec, changes.agentMaxSec, changes.agentMultiplier),
      network: allowing(inheriting(agent.network, task, changes), changes.agentHosts),
    },
    verifier: {
      ...verifier,
      timeoutSec: limit(
        changes.verifierTimeoutSec ?? verifier.timeoutSec,
        changes.verifierMaxSec,
        changes.verifierMultiplier,
      ),
      env: { ...verifier.env, ...changes.verifierEnv },
      network: allowing(inheriting(verifier.network, task, changes), changes.verifierHosts),
      separate: own && {
        ...separate,
        environment: {
          ...own,
          // A verifier that has the agent's image keeps having it.
          ...(!separate.bundlesTests && changes.forceBuild && task.hasDockerfile && { dockerImage: null }),
          network: allowing(own.network, changes.verifierHosts),
        },
      },
    },
  };
}

function adjustEnvironment(
  environment: EnvironmentSettings,
  task: Task,
  changes: Adjustments,
  canBuild: boolean,
): EnvironmentSettings {
  return {
    ...environment,
    buildTimeoutSec: environment.buildTimeoutSec * (changes.buildMultiplier ?? 1),
    dockerImage: changes.forceBuild && canBuild ? null : environment.dockerImage,
    limits: { ...environment.limits, ...changes.limits },
    env: { ...environment.env, ...changes.env },
    network: inheriting(environment.network, task, changes),
  };
}

/** The environment's extra hosts reach every phase whose policy is the environment's. */
function inheriting(policy: NetworkPolicy, task: Task, changes: Adjustments): NetworkPolicy {
  return isDeepStrictEqual(policy, task.environment.network)
    ? allowing(policy, changes.environmentHosts)
    : policy;
}

function allowing(policy: NetworkPolicy, hosts: readonly string[] = []): NetworkPolicy {
  if (hosts.length === 0 || policy.mode === "public") return policy;
  const listed = policy.mode === "allowlist" ? policy.allowedHosts : [];
  return { mode: "allowlist", allowedHosts: [...new Set([...listed, ...hosts])] };
}
