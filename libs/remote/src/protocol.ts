// Both ends are one build, so the protocol has no versions.
import type { BenchgateEvent, Diagnosis, Failure, GateOutput } from "@benchgate/task";
import type { RemoteCall, RemoteGateCall, SentCall } from "./calls.js";

export type Request =
  GateRequest | { type: "fetch"; runId: string } | { type: "doctor"; call: SentCall<RemoteCall> };

/** Follows the gate `id`, which starts once however often this is sent. */
export interface GateRequest {
  type: "gate";
  id: string;
  /** Left out once the client knows that the gate has started, or wants it stopped. */
  start?: SentCall<RemoteGateCall>;
  /** How many bytes of the gate's log the client has. */
  offset: number;
  /** Why the gate is to stop. */
  stop?: Failure;
}

/** A line of a gate's log. The last is a result or a failure. */
export type LogLine =
  | { type: "started" }
  | { type: "event"; event: BenchgateEvent }
  | { type: "result"; id: string; output: GateOutput }
  | { type: "failure"; failure: Failure };

export type Reply =
  /** `offset` is where the log goes on after this line. */
  | (LogLine & { offset?: number })
  | { type: "alive" }
  | { type: "piece"; base64: string }
  | { type: "fetched" }
  | { type: "diagnoses"; diagnoses: Diagnosis[] };

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
