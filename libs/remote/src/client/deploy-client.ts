import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { configFromFile } from "@benchgate/job-file";
import type { Registry, Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import { decodeText, toFailure, usageError, type Diagnosis, type GateOutput } from "@benchgate/task";
import { refusePlugins, type RemoteCall, type RemoteGateCall, type SentCall } from "../calls.js";
import type { SshOptions } from "../ssh/login.js";
import { DeployServer } from "./deploy-server.js";
import { RemoteGate } from "./remote-gate.js";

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
    try {
      if (options.repo === undefined && !options.upstream) throw noClone("is missing");
      const sent = await this.#toSentCall(options);
      const output = await DeployServer.use(ssh, this.services, control.onEvent, (server) =>
        gate.run(server, sent),
      );
      return await gate.store(output);
    } catch (error) {
      return gate.store(gate.progress.endedBy(toFailure(error)));
    }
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
        const diagnoses = await server.ask({ type: "doctor", call }, signal, (reply) => {
          if (reply.type === "event") onEvent(reply.event);
          return reply.type === "diagnoses" ? reply.diagnoses : undefined;
        });
        return [
          { subject: "ssh", status: "ok", message: `Logged in as ${server.login.label}.` },
          ...diagnoses,
        ];
      } catch (error) {
        const { owner, message } = toFailure(error);
        if (owner === "usage") throw error;
        return [{ subject: "ssh", status: "error", message }];
      }
    });
  }

  /** Refuses the call's own plugins, since the server has only the built-in ones. */
  async #toSentCall<Options extends RemoteCall>(all: Options): Promise<SentCall<Options>> {
    const builtIn = new Set(this.builtIns.list().map(({ plugin }) => plugin));
    const added = new Set(this.registry.list().map(({ plugin }) => plugin));
    refusePlugins([...added].filter((name) => !builtIn.has(name)).map((name) => `The plugin ${name}`));
    if (all.repo?.trim() === "") throw noClone("is empty");

    const options = { ...all, ssh: undefined, config: undefined, signal: undefined, onEvent: undefined };
    if (all.config === undefined) return { options };
    const { plugins } = await configFromFile(all.config, this.cwd);
    refusePlugins(plugins.map((source) => `The plugin ${source} of --config`));
    const text = decodeText(await readFile(resolve(this.cwd, all.config)));
    return { options, config: { name: all.config, text } };
  }
}

function noClone(problem: string): Error {
  return usageError(
    "bad-path",
    `The path of the clone on the server (--repo, DEPLOY_REPO_PATH) ${problem}. Is it a secret or a variable that is not set?`,
  );
}
