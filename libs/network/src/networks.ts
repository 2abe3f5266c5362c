import type { NetworkRequest, Networks, Services, TrialNetwork } from "@benchgate/registry";
import type { NetworkPolicy } from "@benchgate/task";

export function createNetworks(services: Services): Networks {
  return {
    async open(request) {
      const proxied = needsProxy(request);
      if (!proxied && !request.needsService) return withoutChannel(request.policies.baseline);
      return (await import("./trial-network.js")).openTrialNetwork(services, request, proxied);
    },
  };
}

function needsProxy({ policies, forceProxy }: NetworkRequest): boolean {
  const modes = new Set(Object.values(policies).map(({ mode }) => mode));
  return modes.size > 1 || modes.has("allowlist") || (forceProxy && modes.has("public"));
}

function withoutChannel(network: NetworkPolicy): TrialNetwork {
  return {
    spec: { network, mounts: [], env: {} },
    hub: null,
    attach: (_sandbox, service) =>
      service ? Promise.reject(new Error("A service needs `needsService`.")) : Promise.resolve(null),
    enter: () => Promise.resolve(),
    ensureWorking: () => Promise.resolve(),
    unreachable: () => [],
    close: () => Promise.resolve([]),
  };
}
