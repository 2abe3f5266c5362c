import type { DeployClient } from "@benchgate/remote";
import type { Container } from "inversify";

/** Loads the deploy server's client into a call's container. Few calls need it. */
export async function deployClientOf(call: Container): Promise<DeployClient> {
  const { DeployClient, remoteModule } = await import("@benchgate/remote");
  call.load(remoteModule);
  return call.get(DeployClient);
}
