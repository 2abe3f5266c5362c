import { createLocks } from "@benchgate/git-runner";
import { TIMEOUTS, type Timeouts } from "../src/daytona/api/api.js";
import { DaytonaProvider, type Fallbacks } from "../src/daytona/provider.js";

/** `env` must name the stand-in, or the provider would call the hosted service. */
export function daytonaAt(
  home: string,
  env: { DAYTONA_API_URL: string },
  timeouts: Partial<Timeouts> = {},
  fallbacks: Fallbacks = {},
) {
  if (!env.DAYTONA_API_URL.startsWith("http://127.0.0.1:")) throw new Error("Not the stand-in");
  const quick = { ...TIMEOUTS, backoffMs: 20, ...timeouts };
  return new DaytonaProvider({ home, env, locks: createLocks() }, fallbacks, quick);
}
