import type { Config } from "@benchgate/config";
import type { NamedConfig } from "@benchgate/gate";
import type { Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import type { DoctorOutput, GateOutput } from "@benchgate/task";
import type { RemoteCall, RemoteGateCall, SentCall } from "../calls.js";

/** The server's own benchgate. `sent` is what the client's `--config` held. */
export interface ServerCommands {
  services: Services;
  gate(options: SentCall<RemoteGateCall>["options"] & CallControl, sent?: NamedConfig): Promise<GateOutput>;
  doctor(options: SentCall<RemoteCall>["options"] & CallControl, sent?: Config): Promise<DoctorOutput>;
}
