import type { Gateway, ModelNeeds, Registry } from "@benchgate/registry";
import { modelNeedsOf, type TrialSpec } from "@benchgate/trial";
import type { Group } from "./admission.js";
import type { Dispatch } from "./dispatch.js";

/** The limits of a trial's agent and of its model's provider. */
export function groupsOf({ agent, settings }: TrialSpec, needs: ModelNeeds | undefined): Group[] {
  const own = agent?.concurrency;
  const limit = needs && settings.config.capacity.providers[needs.api];
  return [
    ...(own ? [{ group: `agent ${own.group}`, limit: own.limit }] : []),
    ...(limit ? [{ group: `provider ${needs.api}`, limit }] : []),
  ];
}

/** What the scheduler has to know of trials before they run. */
export async function demandsOf(
  specs: readonly TrialSpec[],
  registry: Registry,
  gateway: Gateway,
): Promise<Pick<Dispatch, "groupsOf" | "needsImage">> {
  const keyOf = ({ identity }: TrialSpec): string =>
    `${identity.agent}:${identity.model ?? ""}:${identity.variant ?? ""}`;
  const models = new Map<string, ModelNeeds | undefined>();
  for (const spec of specs)
    if (!models.has(keyOf(spec))) models.set(keyOf(spec), await modelNeedsOf(spec, registry));
  return {
    groupsOf: (spec) => groupsOf(spec, models.get(keyOf(spec))),
    // A trial that will end before its sandbox starts must not pull gigabytes first.
    needsImage(spec) {
      const needs = models.get(keyOf(spec));
      if (needs && !gateway.credential(needs)) return false;
      return spec.identity.agent !== "oracle" || spec.reading.task?.hasSolution === true;
    },
  };
}
