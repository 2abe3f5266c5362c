import { lookup } from "node:dns/promises";
import { type Socket, connect, isIP } from "node:net";

/** How the proxy reaches the world. */
export const internet = {
  resolve: async (name: string): Promise<string[]> =>
    (await lookup(name, { all: true })).map(({ address }) => address),
  /** Starts to connect to one of the addresses. */
  connect: (addresses: readonly string[], port: number): Socket =>
    connect({
      // Node tries the addresses in turn only for a name. This one is never looked up.
      host: "judged.invalid",
      lookup: (_name, _options, done) => {
        const all = addresses.map((address) => ({ address, family: isIP(address) }));
        process.nextTick(done, null, all);
      },
      port,
      autoSelectFamily: true,
      autoSelectFamilyAttemptTimeout: 2000,
      allowHalfOpen: true,
      noDelay: true,
    }),
};
