import { wholeNumber, type Config } from "@benchgate/config";
import type { Registry, Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import { existingPath } from "@benchgate/task";
import { Conversion } from "./conversion.js";
import type { Selection } from "./names.js";

/** Which benchmark, and which of its instances. Globs match an instance's id or its task's name. */
export interface BenchmarkOptions extends Selection {
  adapter: string;
  /** Where the benchmark lies. Without it, the adapter fetches a pinned copy. */
  source?: string;
  /** The adapter's options, over the configuration's. */
  options?: Readonly<Record<string, unknown>>;
}

/** Opens outside benchmarks, for `convert`, `parity` and a job's data sets. */
export class Converter {
  constructor(
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly cwd: string,
  ) {}

  /** It also adds to `config` what the benchmark's verifier must know of the adapter's options. */
  async open(request: BenchmarkOptions, config: Config, control: CallControl): Promise<Conversion> {
    const { registry, services, cwd } = this;
    const name = registry.canonicalName("adapters", request.adapter);
    if (request.limit !== undefined) wholeNumber("The limit", request.limit, 1);
    const source =
      request.source === undefined ? null : await existingPath(cwd, request.source, "The source");
    const adapter = await registry.get("adapters", name, {
      ...config.options.adapters[name],
      ...request.options,
    });
    const benchmark = await adapter.open(source, control.signal);
    for (const [verifier, options] of Object.entries(benchmark.verifierOptions ?? {})) {
      const given = Object.entries(options).filter(([, value]) => value !== undefined);
      config.options.verifiers[verifier] = {
        ...config.options.verifiers[verifier],
        ...Object.fromEntries(given),
      };
    }
    return new Conversion(name, benchmark, services, control);
  }
}
