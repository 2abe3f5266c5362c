import { isDeepStrictEqual } from "node:util";
import { Converter, type BenchmarkOptions } from "@benchgate/parity";
import { tokens } from "@benchgate/registry";
import { usageError, resolvePath, type ConvertOutput } from "@benchgate/task";
import type { Container } from "inversify";
import { withCall, type CallOptions } from "../container/call.js";
import { settingsFor, withPluginsOfPaths } from "../container/configured.js";

export interface ConvertOptions extends CallOptions, BenchmarkOptions {
  /** The folder for the tasks. */
  output?: string;
  /** Only lists the instances. */
  list?: boolean;
  /** Replaces tasks that were edited since they were converted. */
  force?: boolean;
}

export async function convert(instance: Container, options: ConvertOptions): Promise<ConvertOutput> {
  const container = await withPluginsOfPaths(instance, options);
  const cwd = container.get(tokens.cwd);
  if (options.output === undefined && !options.list)
    throw usageError("bad-argument", "Name the folder for the tasks with -o, or use --list.");
  const dir = options.list ? null : resolvePath(cwd, options.output ?? "", "The output folder");
  const { config } = await settingsFor(container, cwd, options);
  return withCall(container, options, async (call, control) => {
    const configured = { ...config.options.verifiers };
    const conversion = await call.get(Converter).open(options, config, control);
    for (const [name, needed] of Object.entries(dir === null ? {} : config.options.verifiers)) {
      const keys = Object.keys(needed).filter(
        (key) => !isDeepStrictEqual(needed[key], configured[name]?.[key]),
      );
      if (keys.length === 0) continue;
      const message = `Tasks do not hold their verifier's options. Before you run these, set ${keys.join(", ")} under options.verifiers.${name} in benchgate.yaml too.`;
      control.onEvent({ type: "notice", message });
    }
    const instances = conversion.select(options);
    return dir === null ? conversion.list(instances) : conversion.write(instances, dir, options.force);
  });
}
