import type { Registry, Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import { toFailure, type Diagnosis, type GateOutput } from "@benchgate/task";
import {
  noClone,
  refusePlugins,
  toSentCall,
  type RemoteCall,
  type RemoteGateCall,
  type SentCall,
} from "../calls.js";
import { DeployServer } from "../ssh/deploy-server.js";
import type { SshOptions } from "../ssh/login.js";
import { RemoteGate } from "./remote-gate.js";
import { answerTo } from "./replies.js";

/** Runs `gate` and `doctor` on a deploy server. */
export class DeployClient {
  constructor(
    private readonly services: Services,
    private readonly cwd: string,
    private readonly registry: Registry,
    private readonly builtIns: Registry,
  ) {}

  /** Like a gate that runs here, it never rejects. */
  async gate(options: RemoteGateCall, ssh: SshOptions, control: CallControl): Promise<GateOutput> {
    const gate = new RemoteGate(options, this.services.home, control);
    let output: GateOutput;
    try {
      if (options.repo === undefined && !options.upstream) throw noClone("is missing");
      const sent = await this.#toSentCall(options);
      output = await DeployServer.use(ssh, this.services, control.onEvent, (server) =>
        gate.run(server, sent),
      );
    } catch (error) {
      output = gate.progress.endedBy(toFailure(error));
    }
    return gate.store(output);
  }

  /** What a non-interactive login sees on the server. It rejects only for a mistake in the options. */
  async diagnose(
    options: RemoteCall,
    ssh: SshOptions,
    { signal, onEvent }: CallControl,
  ): Promise<Diagnosis[]> {
    const call = await this.#toSentCall(options);
    return DeployServer.use(ssh, this.services, onEvent, async (server): Promise<Diagnosis[]> => {
      try {
        const diagnoses = await answerTo(server, { type: "doctor", call }, signal, (reply) => {
          if (reply.type === "event") onEvent(reply.event);
          return reply.type === "diagnoses" ? reply.diagnoses : undefined;
        });
        return [{ subject: "ssh", status: "ok", message: `Logged in as ${server.label}.` }, ...diagnoses];
      } catch (error) {
        const { owner, message } = toFailure(error);
        if (owner === "usage") throw error;
        return [{ subject: "ssh", status: "error", message }];
      }
    });
  }

  /** Refuses the call's own plugins, since the server has only the built-in ones. */
  #toSentCall<Options extends RemoteCall>(options: Options): Promise<SentCall<Options>> {
    const builtIn = new Set(this.builtIns.list().map(({ plugin }) => plugin));
    const added = new Set(
      this.registry.list().flatMap(({ plugin }) => (builtIn.has(plugin) ? [] : [plugin])),
    );
    refusePlugins([...added].map((name) => `The plugin ${name}`));
    return toSentCall(options, this.cwd);
  }
}
