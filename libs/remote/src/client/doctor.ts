import type { Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import { toFailure, type Diagnosis } from "@benchgate/task";
import type { RemoteCall, Sent } from "../sent.js";
import type { SshOptions } from "../ssh/login.js";
import { answerTo } from "./replies.js";
import { DeployServer } from "../ssh/deploy-server.js";

/** What a non-interactive login sees on a server. It rejects only for a mistake in the options. */
export async function diagnoseServer(
  call: Sent<RemoteCall>,
  ssh: SshOptions,
  services: Services,
  { signal, onEvent }: CallControl,
): Promise<Diagnosis[]> {
  const onNotice = (message: string): void => onEvent({ type: "notice", message });
  return DeployServer.use(ssh, services, onNotice, async (server): Promise<Diagnosis[]> => {
    try {
      const diagnoses = await answerTo(server, { type: "doctor", call }, signal, (reply) => {
        if (reply.type === "event") onEvent(reply.event);
        return reply.type === "diagnoses" ? reply.output.diagnoses : undefined;
      });
      return [{ subject: "ssh", status: "ok", message: `Logged in as ${server.label}.` }, ...diagnoses];
    } catch (error) {
      if (toFailure(error).owner === "usage") throw error;
      return [{ subject: "ssh", status: "error", message: toFailure(error).message }];
    }
  });
}
