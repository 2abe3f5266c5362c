import type { Config } from "@benchgate/config";
import type { Agent, Gateway, GatewaySession, ModelAccess, ModelNeeds } from "@benchgate/registry";
import {
  infrastructureError,
  usageError,
  type Budget,
  type NetworkPolicy,
  type Trial,
} from "@benchgate/task";
import { needsOf } from "../spec/plugins.js";
import type { TrialSpec } from "../spec/spec.js";

/** How a trial's agent reaches its model. */
export interface ModelRoute {
  /** Null where the credential is passed straight through. */
  session: GatewaySession | null;
  /** `channelUrl` is where the sandbox reaches the session, if it does. */
  access(channelUrl: string | null): ModelAccess;
}

export function budgetsOf({ budget }: Config): Record<"trial" | "run", Budget> {
  return {
    trial: { usd: budget.trialUsd ?? null, tokens: budget.trialTokens ?? null },
    run: { usd: budget.runUsd ?? null, tokens: budget.runTokens ?? null },
  };
}

export function missingCredential({ credentials }: ModelNeeds): string {
  return credentials.length === 1
    ? `${credentials.join()} is not set`
    : `neither ${credentials.join(" nor ")} is set`;
}

/**
 * Null for an agent that calls no model. It fails before any sandbox is made if there is no credential. The last
 * argument is what earlier steps have spent.
 */
export async function openModelRoute(
  gateway: Gateway,
  agent: Agent,
  spec: TrialSpec,
  policy: NetworkPolicy,
  { usage, costUsd }: Pick<Trial, "usage" | "costUsd">,
): Promise<ModelRoute | null> {
  const { identity, settings } = spec;
  const { prices, passCredentials } = settings.config;
  const needs = needsOf(agent, identity.model);
  if (!needs) return null;
  const credential = gateway.credential(needs);
  if (!credential) {
    throw infrastructureError(
      "credential-missing",
      `${identity.agent} has no key: ${missingCredential(needs)}. Set one where the trial runs: in your shell, as a secret of the workflow, or on the server.`,
    );
  }
  const common = { ...needs, credential: credential.variable };

  if (passCredentials && agent.callsFromSandbox) {
    if (policy.mode === "no-network") {
      const message = `With passCredentials, ${identity.agent} calls its provider from the sandbox, which has no network here. Remove that setting, or give the agent a network.`;
      throw usageError("bad-config", message);
    }
    const { value, baseUrl } = credential;
    return {
      session: null,
      access: () => ({ ...common, key: value, hostUrl: () => Promise.resolve(baseUrl), sandboxUrl: baseUrl }),
    };
  }

  const unpriced = usage && (costUsd === null || usage.estimatedRequests);
  const session = await gateway.open({
    needs,
    trialId: identity.id,
    ledger: settings.ledger,
    budgets: budgetsOf(settings.config),
    spentInEarlierSteps: { usd: costUsd ?? 0, tokens: unpriced ? usage.inputTokens + usage.outputTokens : 0 },
    prices,
    webTools: policy.mode === "public",
  });
  return {
    session,
    access: (sandboxUrl) => ({
      ...common,
      key: session.token,
      hostUrl: () => session.listen(),
      sandboxUrl,
      answered: session.answered?.bind(session),
    }),
  };
}
