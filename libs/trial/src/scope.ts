import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Agent, Gateway, Services, Verifier } from "@benchgate/registry";
import { messageOf, resolveVariables, type Variables } from "@benchgate/task";
import type { TrialRecord } from "./record.js";
import { watchCalls } from "./sandbox-calls.js";
import { openSite, type Site, type SiteContext, type SiteRequest } from "./site.js";
import type { TrialControl, TrialSpec } from "./spec.js";

export interface TrialParts extends Pick<SiteContext, "provider" | "images" | "networks"> {
  agent: Agent;
  /** For a control. */
  oracle: () => Promise<Agent>;
  verifier: Verifier;
  gateway: Gateway;
  /** What the task's templates may read. */
  hostVariables: Services["env"];
}

/** Whose work a trial verifies: the oracle's, a control's, none, an audit's, or that of an agent under test. */
export type TrialRole = "oracle" | "control" | "nop" | "probe" | "agent";

function roleOf({ identity }: TrialSpec, { script }: TrialControl): TrialRole {
  if (identity.agent === "oracle") return "oracle";
  if (identity.agent === "nop") return "nop";
  return script ? "probe" : "agent";
}

/** What every phase of one trial works with, and what has to be undone at its end. */
export class TrialScope {
  /** Whether the tests note which of their lines run, for a comparison with nop. */
  notesTestLines = false;
  readonly #cleanUps: (() => Promise<unknown>)[] = [];

  constructor(
    readonly spec: TrialSpec,
    readonly parts: TrialParts,
    readonly control: TrialControl,
    readonly record: TrialRecord,
    readonly role = roleOf(spec, control),
  ) {}

  async open(request: Omit<SiteRequest, "env">): Promise<Site> {
    const { spec, parts, control, record } = this;
    const onEnd = (cleanUp: () => Promise<unknown>): void => void this.#cleanUps.push(cleanUp);
    const env = this.resolve(request.place.environment.env);
    const site = await openSite({ ...request, env }, { ...parts, spec, control, record, onEnd });
    return { ...site, sandbox: watchCalls(site.sandbox) };
  }

  /** A new path outside the trial's folder. What is made there goes when the trial ends. */
  scratchFolder(): string {
    const path = join(this.spec.settings.scratchDir, randomUUID());
    this.#cleanUps.push(() => rm(path, { recursive: true, force: true }));
    return path;
  }

  resolve(variables: Variables): Variables {
    return resolveVariables(variables, this.parts.hostVariables);
  }

  /** A failed clean-up is a warning, and keeps the score. `removeRun` retries it. */
  async tidy(cleanUp: () => Promise<unknown>): Promise<void> {
    await cleanUp().catch((error: unknown) =>
      this.record.warn({ kind: "clean-up-failed", message: messageOf(error) }),
    );
  }

  /** Last first, however the trial ended. */
  async close(): Promise<void> {
    for (const cleanUp of this.#cleanUps.toReversed()) await this.tidy(cleanUp);
  }
}
