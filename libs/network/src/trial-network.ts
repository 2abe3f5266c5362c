import type { NetworkRequest, Services, TrialNetwork } from "@benchgate/registry";
import {
  infrastructureError,
  messageOf,
  type NetworkPolicy,
  type Note,
  type Variables,
} from "@benchgate/task";
import { Channel } from "./channel/channel.js";
import { startHub } from "./channel/hub.js";
import { SocketMount } from "./channel/socket-mount.js";
import { EgressProxy } from "./proxy/proxy.js";

/** Fixed, as variables are set before the sandbox starts. It has a loopback of its own, so the port is free. */
const PROXY_PORT = 23128;
const HUB = "benchgate-proxy";

const LOST: Note = {
  kind: "network-lost",
  message:
    "benchgate-link, which connects the sandbox to models and the proxy, was killed in the sandbox. That cut its connections until it could be started again.",
};

/** The network of a trial that needs the channel: for the proxy, for a service of the host, or for both. */
export async function openTrialNetwork(
  services: Services,
  request: NetworkRequest,
  proxied: boolean,
): Promise<TrialNetwork> {
  const { neighbours = [] } = request;
  const network: NetworkPolicy = proxied ? { mode: "no-network" } : request.policies.baseline;
  const proxy = proxied ? new EgressProxy(request) : null;
  const channel = await Channel.open(services, request, proxied);
  const { restarts, sockets } = channel;
  const hub =
    proxy && neighbours.length > 0
      ? await SocketMount.open(services, request, "/benchgate/hub").catch(async (error: unknown) => {
          await channel.close();
          throw error;
        })
      : null;
  return {
    spec: {
      network,
      mounts: sockets.mounts,
      env: proxied ? proxyVariables("127.0.0.1", neighbours) : {},
      ...(proxied && { intercept: true }),
    },
    hub: proxy &&
      hub && {
        name: HUB,
        env: proxyVariables(HUB, neighbours),
        mounts: hub.mounts,
        attach: (sandbox) => startHub(hub, sandbox, PROXY_PORT, proxy.accept),
      },
    async attach(sandbox, service) {
      const [port] = await channel.attach(sandbox, [
        ...(service ? [{ port: 0, accept: service }] : []),
        ...(proxy ? [{ port: PROXY_PORT, accept: proxy.accept, interceptor: proxy }] : []),
      ]);
      return service ? `http://127.0.0.1:${String(port)}` : null;
    },
    enter(phase) {
      proxy?.enter(phase);
      return channel.enter(phase);
    },
    async ensureWorking() {
      const failure = sockets.folder.failure ?? proxy?.failure;
      if (failure) {
        const message = `benchgate could not serve a connection of the sandbox: ${messageOf(failure)}. Raise this machine's limit, or run fewer trials at once.`;
        throw infrastructureError("network-broken", message, failure);
      }
      await channel.restartEnded();
    },
    unreachable: (phase) =>
      proxy ? [...proxy.unreachable(phase), ...(restarts.lostIn.has(phase) ? [HUB] : [])] : [],
    async close() {
      await Promise.all([channel.close(), hub?.folder.close()]);
      return [...(restarts.lostIn.size > 0 ? [LOST] : []), ...((await proxy?.close()) ?? [])];
    },
  };
}

function proxyVariables(host: string, neighbours: readonly string[]): Variables {
  const proxy = `http://${host}:${PROXY_PORT}`;
  const direct = ["localhost,127.0.0.1,0.0.0.0,::1", ...neighbours].join(",");
  return {
    HTTP_PROXY: proxy,
    http_proxy: proxy,
    HTTPS_PROXY: proxy,
    https_proxy: proxy,
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1",
  };
}
