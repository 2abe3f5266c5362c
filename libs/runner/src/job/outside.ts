import { resolve } from "node:path";
import type { Gateway, Registry, Services } from "@benchgate/registry";
import type { JobRequest, Outside } from "@benchgate/store";
import { digestOf, isSecret, maskSecrets, readBuildContext, SECRET_MASK, type Trial } from "@benchgate/task";
import type { Fleet } from "../schedule/fleet.js";

/** Starts the digest of a value less its secrets. Release 0.1.0 stored the whole value's digest, or the word `secret`. */
const MASKED = "masked:";

/** Digests what a job's scores rest on outside its request and its tasks, so that `resume` can tell a change. */
export class OutsideReader {
  constructor(
    private readonly services: Services,
    private readonly gateway: Gateway,
    private readonly registry: Registry,
    private readonly fleet: Fleet | null,
  ) {}

  /**
   * `read` names the job's variables. Secrets may be replaced, so they do not count. Nor does the environment of a
   * fleet's client. `earlier` is what the job's last start stored.
   */
  async read(
    runId: string,
    { config, repositoryRoot, agents }: JobRequest,
    read: readonly string[],
    earlier?: Outside,
  ): Promise<Outside> {
    const { services, gateway, fleet, registry } = this;
    const images: Record<string, string> = {};
    for (const [name, { build }] of Object.entries(config.images)) {
      const at = (path: string): string => resolve(repositoryRoot, path);
      const read =
        build && (await readBuildContext(at(build.context), at(build.dockerfile)).catch(() => null));
      if (read) images[name] = read.digest;
    }
    const verifiers = verifierVersions(registry);
    if (fleet) return { images, verifiers, variables: {}, endpoints: {} };
    // Any value may hold a secret that its name does not tell of, so no digest is the same in two jobs.
    const salted = (value: string | undefined): string => digestOf([runId, value ?? null]);
    const digest = (name: string, value: string | undefined, stored: string | undefined): string => {
      const masked = value ? maskSecrets(value, name) : isSecret(name) ? SECRET_MASK : value;
      const isOlder = stored !== undefined && !stored.startsWith(MASKED);
      const standsStill =
        isOlder && (stored === "secret" || stored === salted(value) || masked === SECRET_MASK);
      return standsStill ? stored : MASKED + salted(masked);
    };
    const variables = Object.fromEntries(
      read.map((name) => [name, digest(name, services.env[name], earlier?.variables[name])]),
    );
    const endpoints = agents.flatMap(({ needs }): [string, string][] => {
      const url = needs && gateway.credential(needs)?.baseUrl;
      return url ? [[needs.api, digest("", url, earlier?.endpoints[needs.api])]] : [];
    });
    return { images, verifiers, variables, endpoints: Object.fromEntries(endpoints) };
  }
}

export function outsideChanges(before: Outside, now: Outside, scored: readonly Trial[]): string[] {
  const changed = (kind: "images" | "variables" | "endpoints"): string[] =>
    Object.entries(now[kind]).flatMap(([name, digest]) =>
      (before[kind][name] ?? digest) === digest ? [] : [name],
    );
  return [
    ...changed("images").map((name) => `The files of the base image ${name} changed.`),
    ...changed("variables").map((name) => `The value of \${${name}} changed.`),
    ...(scored.some(({ model }) => model !== null) ? changed("endpoints") : []).map(
      (api) => `The endpoint of the ${api} API changed.`,
    ),
  ];
}

/** The versions of the plugins that add verifiers. One that states none has another in every process. */
function verifierVersions(registry: Registry): Record<string, string> {
  return Object.fromEntries(
    registry.list("verifiers").flatMap(({ name }) => {
      const version = registry.versionOf("verifiers", name);
      return version === null || version.startsWith("unversioned-") ? [] : [[name, version]];
    }),
  );
}
