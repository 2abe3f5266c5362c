import type { NetworkRequest, Services, TrialNetwork } from "@benchgate/registry";
import { type Note, type Variables, infrastructureError, messageOf } from "@benchgate/task";
import { startForwarder, startHub, unreachable } from "./channel/channel.js";
import { ForwarderControl } from "./channel/control.js";
import type { Plan } from "./channel/forwarder-script.js";
import { Restarts } from "./channel/restarts.js";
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

/** Carries connections from a sandbox's loopback to the proxy or a service of the host, with no network between them. */
export async function openTrialNetwork(
  services: Services,
  request: NetworkRequest,
  proxied: boolean,
): Promise<TrialNetwork> {
  if (process.platform !== "linux") throw unreachable(`the host runs ${process.platform}`, proxied);
  const { neighbours = [] } = request;
  const proxy = proxied ? new EgressProxy(request) : null;
  const restarts = new Restarts();
  const controls: ForwarderControl[] = [];
  const roundTrip = (): Promise<unknown> => Promise.all(controls.map((control) => control.roundTrip()));
  const sockets = await SocketMount.open(services, request, "/benchgate/network");
  const hub =
    proxy && neighbours.length > 0
      ? await SocketMount.open(services, request, "/benchgate/hub").catch(async (error: unknown) => {
          await sockets.folder.close();
          throw error;
        })
      : null;
  return {
    spec: {
      network: proxied ? { mode: "no-network" } : request.policies.baseline,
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
      if (!service && !proxy) return null;
      const control = new ForwarderControl(proxy);
      controls.push(control);
      const plan: Plan = { control: await sockets.listen(control.accept), routes: [], neighbours };
      if (service) plan.routes.push({ port: 0, path: await sockets.listen(service) });
      if (proxy) {
        plan.proxyPath = await sockets.listen((connection) => proxy.accept(connection, control));
        plan.routes.push({ port: PROXY_PORT, path: plan.proxyPath });
      }
      const restart = await startForwarder(sockets, sandbox, plan);
      control.onEnded = () => restarts.add(restart);
      return service ? `http://127.0.0.1:${String(plan.routes[0]?.port)}` : null;
    },
    async enter(phase) {
      proxy?.enter(phase);
      restarts.enter(phase);
      for (const control of controls) control.announcePhase();
      await roundTrip();
    },
    async ensureWorking() {
      const failure = sockets.folder.failure ?? proxy?.failure;
      if (failure) {
        const message = `benchgate could not serve a connection of the sandbox: ${messageOf(failure)}. Raise this machine's limit, or run fewer trials at once.`;
        throw infrastructureError("network-broken", message, failure);
      }
      // The round trip finds even a forwarder that was killed an instant ago.
      await roundTrip();
      await restarts.finish();
    },
    unreachable: (phase) =>
      proxy ? [...proxy.unreachable(phase), ...(restarts.lostIn.has(phase) ? [HUB] : [])] : [],
    async close() {
      restarts.stop();
      await Promise.all([sockets.folder.close(), hub?.folder.close()]);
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
