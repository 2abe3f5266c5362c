import type { Config } from "@benchgate/config";
import type { Listing } from "@benchgate/registry";
import { STAND_IN_PREFIX } from "@benchgate/task";

/** One value of a configuration by which the user accepts a risk. Each entry of a list is one. */
export interface RiskySetting {
  key: string;
  value: unknown;
  /** For a base image: its paths, from the repository's root. */
  build?: { dockerfile: string; context: string };
}

/** The options of built-in adapters and verifiers that name no program, folder or source of downloads. */
const HARMLESS_OPTIONS = new Set([
  ...["image", "imageOrg", "imageTag", "withBlobs"],
  ...["unlistedTests", "cpus", "branchWorkers", "maxSubmissionMb"],
]);

/** A configuration's risky settings, apart from `plugins`. What a plugin does with its options is unknown, so they all count. */
export function riskySettings(config: Config, builtIn: readonly Listing[], builds = true): RiskySetting[] {
  const when = (risky: boolean, key: string, value: unknown): RiskySetting[] =>
    risky ? [{ key, value }] : [];
  const each = (key: string, values: readonly string[]): RiskySetting[] =>
    values.map((value) => ({ key, value }));
  return [
    ...when(!/^\s*(auto|docker)\s*$/i.test(config.sandbox), "sandbox", config.sandbox),
    ...when(config.networkGuard === "off", "networkGuard", "off"),
    ...when(config.passCredentials, "passCredentials", true),
    ...each("privateHosts", config.privateHosts),
    ...each("allowVariables", config.allowVariables),
    ...each("gate.variables", config.gate.variables),
    ...Object.entries(config.images).flatMap(([name, { root, build }]): RiskySetting[] => {
      const ofRoot = when(root !== undefined, `images.${name}.root`, root);
      if (!build || !builds) return ofRoot;
      // A build's context may take in files that were never committed, such as a .env.
      const paths = { dockerfile: build.dockerfile, context: build.context };
      return [...ofRoot, { key: `images.${name}.build`, value: paths, build: paths }];
    }),
    ...Object.entries(config.options).flatMap(([kind, parts]) =>
      Object.entries(parts).flatMap(([name, options]) => {
        const isBuiltIn = builtIn.some(
          (part) => part.kind === kind && [part.name, ...part.aliases].includes(name),
        );
        const actsOnHost = kind === "adapters" || kind === "verifiers";
        return Object.entries(options).flatMap(([option, value]) => {
          const readsSecret = JSON.stringify(value).includes(STAND_IN_PREFIX);
          const risky = !isBuiltIn || (actsOnHost && !HARMLESS_OPTIONS.has(option)) || readsSecret;
          return when(risky, `options.${kind}.${name}.${option}`, value);
        });
      }),
    ),
  ];
}
