import type { Registry } from "@benchgate/registry";
import type { Outside } from "@benchgate/store";
import type { Trial, TrialIdentity } from "@benchgate/task";
import { agentOf, verifierNameOf, type TrialSpec } from "@benchgate/trial";

/** The agents and verifiers that would give the trials that are left another version than the scored ones had. */
export async function versionChanges(
  scored: readonly Trial[],
  toRun: readonly TrialSpec[],
  [before, now]: readonly [Outside, Outside],
  registry: Registry,
): Promise<string[]> {
  const entryOf = ({ agent, model, variant }: TrialIdentity): string =>
    JSON.stringify([agent, model, variant]);
  const had = new Map(scored.map((trial) => [entryOf(trial), trial.agentVersion]));
  const changes: string[] = [];
  for (const [entry, spec] of new Map(toRun.map((each) => [entryOf(each.identity), each]))) {
    const earlier = had.get(entry);
    const { version } = await agentOf(spec, registry);
    if (earlier && earlier !== version)
      changes.push(`The version of the agent ${spec.identity.agent}: ${earlier} before, ${version} now.`);
  }
  const verifiers = toRun.map(({ reading, settings }) => verifierNameOf(reading.task, settings.config));
  for (const name of new Set(verifiers)) {
    const earlier = before.verifiers?.[name];
    if (earlier !== undefined && earlier !== now.verifiers?.[name])
      changes.push(`The plugin of the verifier ${name} changed.`);
  }
  return changes;
}
