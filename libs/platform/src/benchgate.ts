import { atBoundary } from "./boundary.js";
import type { CallOptions } from "./container/call.js";
import { hostOf } from "./container/host.js";
import type { Benchgate, BenchgateOptions } from "./instance.js";
import { CALL_OPTIONS, INSTANCE_OPTIONS } from "./option-schemas.js";
import { optionsOf, requireOptions } from "./require-options.js";

export type { Benchgate, BenchgateOptions };

/**
 * Plugins load at the first call, which rejects if one is broken or repeats a name. An unknown or ill-typed
 * option, here or of a call, is a usage error.
 */
export function createBenchgate(options: BenchgateOptions = {}): Benchgate {
  requireOptions(optionsOf(INSTANCE_OPTIONS), options, "createBenchgate");
  const settled = { ...options, ...hostOf(options) };
  // Loaded by the first call, so that importing the library does nothing.
  let instance: Promise<Benchgate> | undefined;
  const start = async (): Promise<Benchgate> => (await import("./instance.js")).createInstance(settled);
  const method =
    (name: keyof Benchgate) =>
    async (request: unknown = {}): Promise<unknown> => {
      requireOptions(optionsOf(CALL_OPTIONS[name]), request, name);
      return atBoundary(request as CallOptions, async (guarded) => {
        // A gate makes a result of that too.
        if (name !== "gate") guarded.signal?.throwIfAborted();
        return (await (instance ??= start()))[name](guarded as never);
      });
    };
  const names = Object.keys(CALL_OPTIONS) as (keyof Benchgate)[];
  return Object.fromEntries(names.map((name) => [name, method(name)])) as unknown as Benchgate;
}
