import type { Duplex } from "node:stream";
import type { BenchgateError, Budget, Note, Price, Usage } from "@benchgate/task";

export type ModelApi = "anthropic" | "gemini" | "openai";

/** What an agent needs of the gateway. */
export interface ModelNeeds {
  api: ModelApi;
  /** As the API knows it, without Harbor's `provider/` prefix. */
  model: string;
  /** Further models that the agent calls on its own, such as for titles or summaries. */
  backgroundModels: readonly string[];
  /** The host's variables that may hold the credential. The first that is set wins. */
  credentials: readonly string[];
}

/** What one trial may do. */
export interface Grant {
  needs: ModelNeeds;
  trialId: string;
  /** The file that holds a run's spending. All of its trials share it, in any process, and it outlives them. */
  ledger: string;
  budgets: { trial: Budget; run: Budget };
  /** By this try of the trial. The ledger also has what earlier tries spent, which is not the agent's doing. */
  spentInEarlierSteps?: Amount;
  /** By model, over the built-in ones. */
  prices: Readonly<Record<string, Price>>;
  /** False refuses requests that use the provider's hosted web tools. */
  webTools: boolean;
}

/** Why a request had to wait. */
export interface ProviderWait extends Note {
  /** When the wait began, in ISO 8601. */
  at: string;
}

/** One trial's way to its model. */
export interface GatewaySession {
  /** Random, and worth nothing once the session is closed. It goes wherever the API takes its key. */
  readonly token: string;
  /** Speaks HTTP on a connection. Paths are the API's own from its root: `/v1/messages`, `/v1/responses`. */
  serve(connection: Duplex): void;
  /** The same on the host's loopback, as `http://127.0.0.1:PORT`. It listens from the first call. */
  listen(): Promise<string>;
  /** Aborts, with a `BenchgateError`, at a failure that no retry can mend, or once the trial's budget is spent. */
  readonly failed: AbortSignal;
  /**
   * Asked once the agent has ended. An error if the provider or the budget, not the agent, decided how it
   * went. The trial then has no score.
   */
  failure(): BenchgateError | null;
  /** Whether a model has had its say, even if only to refuse. */
  answered?(): boolean;
  /** How the model or the trial's own budget ended the agent's work early. The trial is still scored. */
  marks?(): Note[];
  /** The time so far that is off the agent's clock. */
  waits?(): { totalMs: number; causes: readonly ProviderWait[] };
  /**
   * Called as the agent's time runs out, before it is stopped. Resolves, within `graceMs`, once `failure` can tell
   * a model that was still thinking from a provider that has stalled.
   */
  timeUp?(graceMs: number): Promise<void>;
  /** Ends open requests and the token, and says what was used. The cost is null if any price is unknown. */
  close(): Promise<{ usage: Usage; costUsd: number | null }>;
}

/** A secret of the host, with where it goes. */
export interface Credential {
  variable: string;
  value: string;
  /** The API's root, as `serve` takes paths from it. */
  baseUrl: string;
}

/** Dollars for a hosted model, and tokens for a model that has no known price. */
export interface Amount {
  usd: number;
  tokens: number;
}

/** The budget that has no room for a request. */
export interface Shortfall {
  scope: "trial" | "run";
  unit: keyof Amount;
  spent: number;
  /** True if only reservations in flight are in the way. */
  crowded: boolean;
}

/** One session's part in a ledger that is not a file of this machine. */
export interface SharedLedger {
  /** Null once the amount is reserved. */
  reserve(amount: Amount, signal: AbortSignal): Promise<Shortfall | null>;
  settle(reserved: Amount, spent: Amount): void;
}

/** For runs that span machines. `ledger` is as in a grant. */
export interface Ledgers {
  /** By trial. What is still reserved counts as spent. */
  spent(ledger: string): Promise<Map<string, Amount>>;
  /** Records what a trial spent elsewhere. */
  charge(ledger: string, trialId: string, amount: Amount): Promise<void>;
  /** That trial's sessions use `shared` in place of the file, until the result is called. */
  share(ledger: string, trialId: string, shared: SharedLedger): () => void;
}

/** Stands between agents and model providers, so that keys stay on the host. */
export interface Gateway {
  /** The credential that would be used, or null if none of the variables is set. */
  credential(needs: ModelNeeds): Credential | null;
  /** Rejects with `credential-missing` if there is none. */
  open(grant: Grant): Promise<GatewaySession>;
  readonly ledgers: Ledgers;
}
