import { getOrAdd } from "@benchgate/task";
import type { TrialSpec } from "@benchgate/trial";
import type { Admission, Group, Ticket } from "./admission.js";
import type { Builds } from "./builds.js";
import type { Resources } from "./capacity.js";

/** How far a lane looks past trials whose image is not ready. */
const MOST_PARKED = 1000;

export interface Dispatch {
  admission: Admission;
  builds: Builds;
  /** How many trials may wait with their image ready, and so how far builds run ahead. */
  ahead: number;
  resourcesOf: (spec: TrialSpec) => Resources;
  groupsOf: (spec: TrialSpec) => readonly Group[];
  needsImage: (spec: TrialSpec) => boolean;
  /** Once true, the rest are not started. */
  stopped: () => boolean;
  /** It must not reject, and has to release the ticket. */
  run: (spec: TrialSpec, ticket: Ticket) => Promise<void>;
}

/** Starts each trial when its image is ready and it is admitted. Trials that share their limits form a lane. */
export async function dispatch(specs: readonly TrialSpec[], plan: Dispatch): Promise<void> {
  const lanes = new Map<string, TrialSpec[]>();
  for (const spec of specs) getOrAdd(lanes, JSON.stringify(plan.groupsOf(spec)), () => []).push(spec);
  await Promise.all([...lanes.values()].map((lane) => runLane(lane, plan)));
}

async function runLane(specs: readonly TrialSpec[], plan: Dispatch): Promise<void> {
  const { admission, builds, ahead, stopped } = plan;
  const count = { parked: 0, waiting: 0, open: 0 };
  let changed = (): void => undefined;
  const until = async (holds: () => boolean): Promise<void> => {
    while (!holds()) await new Promise<void>((resolve) => (changed = resolve));
  };
  const move = (change: Partial<typeof count>): void => {
    for (const state of ["parked", "waiting", "open"] as const) count[state] += change[state] ?? 0;
    changed();
  };

  async function carry(spec: TrialSpec): Promise<void> {
    move({ open: 1, parked: 1 });
    if (plan.needsImage(spec)) await builds.ready(spec);
    move({ parked: -1, waiting: 1 });
    const ticket = await admission.acquire({ ...plan.resourcesOf(spec), groups: plan.groupsOf(spec) });
    move({ waiting: -1 });
    await plan.run(spec, ticket);
    move({ open: -1 });
  }

  for (const spec of specs) {
    await until(
      () =>
        count.waiting < ahead &&
        (count.parked === 0 || (count.parked < MOST_PARKED && builds.underWay < ahead)),
    );
    if (stopped()) break;
    void carry(spec);
  }
  await until(() => count.open === 0);
}
