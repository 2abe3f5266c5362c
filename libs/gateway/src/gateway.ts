import type { Gateway, Services, SharedLedger } from "@benchgate/registry";
import { findCredential } from "./credentials.js";

export function createGateway(services: Services): Gateway {
  const shared = new Map<string, SharedLedger>();
  const keyOf = (ledger: string, trialId: string): string => JSON.stringify([ledger, trialId]);
  return {
    credential: (needs) => findCredential(services.env, needs),
    async open(grant) {
      const { openSession } = await import("./session.js");
      return openSession(services, grant, undefined, shared.get(keyOf(grant.ledger, grant.trialId)));
    },
    ledgers: {
      spent: async (ledger) => (await import("./spending/ledger.js")).spentByTrial(ledger),
      charge: async (...entry) => (await import("./spending/ledger.js")).charge(...entry),
      share(ledger, trialId, elsewhere) {
        const key = keyOf(ledger, trialId);
        shared.set(key, elsewhere);
        return () => void shared.delete(key);
      },
    },
  };
}
