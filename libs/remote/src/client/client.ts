import type { Registry, Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import type { Diagnosis, GateOutput } from "@benchgate/task";
import { refusePlugins } from "../flags.js";
import { toSent, type RemoteCall, type RemoteGateCall, type Sent } from "../sent.js";
import type { SshOptions } from "../ssh/login.js";
import { diagnoseServer } from "./doctor.js";
import { gateOnServer } from "./gate.js";

/** Runs `gate` and `doctor` on a deploy server. */
export class DeployClient {
  constructor(
    private readonly services: Services,
    private readonly cwd: string,
    private readonly registry: Registry,
    private readonly builtIns: Registry,
  ) {}

  gate(options: RemoteGateCall, ssh: SshOptions, control: CallControl): Promise<GateOutput> {
    return gateOnServer(options, () => this.#toSent(options), ssh, this.services, control);
  }

  async diagnose(options: RemoteCall, ssh: SshOptions, control: CallControl): Promise<Diagnosis[]> {
    return diagnoseServer(await this.#toSent(options), ssh, this.services, control);
  }

  /** The server has only the built-in plugins. */
  #toSent<Options extends RemoteCall>(options: Options): Promise<Sent<Options>> {
    const builtIn = new Set(this.builtIns.list().map(({ plugin }) => plugin));
    const added = new Set(
      this.registry.list().flatMap(({ plugin }) => (builtIn.has(plugin) ? [] : [plugin])),
    );
    refusePlugins([...added].map((name) => `The plugin ${name}`));
    return toSent(options, this.cwd);
  }
}
