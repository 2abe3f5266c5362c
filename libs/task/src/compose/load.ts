import type { z } from "zod";
import { readInside } from "../files/inside.js";
import { decodeText } from "../files/text.js";
import { YamlFault } from "../values/yaml-fault.js";
import { hasErrors, type Finding } from "../results/finding.js";
import { isTable } from "../values/keys.js";
import { noteDifference } from "./differences.js";
import { YamlFile, type Path, type Value } from "./document.js";
import { interpolate } from "./interpolate.js";
import { Reader, type ComposeScope } from "./reader.js";
import { composeSchema, OWN_ONLY, type Written } from "./schema.js";
import { serviceOf } from "./service.js";
import type { Compose, ComposeService } from "../model/compose.js";
import type { ComposeFile } from "../model/task.js";

export interface ComposeReading {
  summary: ComposeFile;
  /** Null after an error, and before a run if a value needs the run's variables. */
  compose: Compose | null;
  findings: Finding[];
}

const MOST_SERVICES = 32;
const MOST_NETWORKS = 8;
const MOST_CHARACTERS = 4 * 1024 ** 2;

const IDLE: Readonly<Record<string, string>> = {
  ports: "trials run side by side, so no port is published on the host. Services reach each other without it",
  platform: "images are those of the engine's own platform",
  logging: "a service's output goes to the trial's folder",
};

const ADVICE: Readonly<Record<string, string>> = {
  extends: "Share settings with a YAML anchor.",
  include: "Put all services in this file.",
  name: "Each trial has its own, so remove it.",
  external: "Each trial has its own, so remove it.",
  ipam: "Reach services by name.",
  ipv4_address: "Reach the service by name.",
};

export async function load(dir: string, file: string, scope: ComposeScope): Promise<ComposeReading> {
  const yaml = new YamlFile(decodeText((await readInside(dir, file)) ?? Buffer.alloc(0)));
  const reader = new Reader(dir, file, yaml, scope);
  const defaults = await reader.find([".env"], `${reader.folder}/.env`);
  if (defaults?.type === "file") reader.defaults = await reader.envFile([".env"], defaults.path);
  const tree = filledTree(reader);
  const services = entriesOf(entriesOf(tree).find(([key]) => key === "services")?.[1]);
  for (const [name, service] of services) {
    for (const [key] of entriesOf(service).filter(([each]) => Object.hasOwn(OWN_ONLY, each))) {
      reader.restrict(
        ["services", name, key],
        "it is not on the list of keys that keep to the trial's containers",
      );
      if (IDLE[key]) reader.idle(["services", name, key], IDLE[key]);
    }
  }
  const parsed = composeSchema.safeParse(tree);
  for (const issue of parsed.error?.issues ?? []) report(reader, issue);
  if (services.length > MOST_SERVICES)
    reader.invalid(["services"], `has over ${MOST_SERVICES} services. Join some.`);
  const compose =
    parsed.success && services.length <= MOST_SERVICES ? await composeOf(reader, parsed.data) : null;

  const { findings, ownOnly } = reader;
  const variables = [...new Map(reader.variables.map((use) => [JSON.stringify(use), use])).values()];
  const sideServices =
    compose?.sides.map(({ name }) => name) ??
    services.map(([name]) => name).filter((name) => name !== "main");
  const hasOuterState =
    !compose || sideServices.length + compose.main.mounts.length > 0 || "tmpfs" in compose.main.settings;
  return {
    summary: { file, sideServices, hasOuterState, variables, ownOnly },
    compose: hasErrors(findings) ? null : compose,
    findings,
  };
}

function entriesOf(value: Value | undefined): [string, Value][] {
  return isTable(value) ? Object.entries(value) : [];
}

function filledTree(reader: Reader): Value {
  let room = MOST_CHARACTERS;
  try {
    return reader.yaml.read((text, path, bare) => {
      try {
        if (text.includes("\0")) throw new SyntaxError("holds a NUL character");
        const filled = interpolate(text, reader.lookup(path));
        if ((room -= filled.length) < 0)
          throw new YamlFault(
            "Filled in, it is over the limit of 4 MiB. Shorten it.",
            reader.yaml.lineOf(path),
          );
        if (filled === text) noteDifference(reader, path, text, bare);
        return filled;
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        reader.invalid(path, `${error.message}.`);
        return text.replaceAll("\0", "");
      }
    });
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    const message = `The YAML cannot be read: ${error.message}`;
    const { file, findings } = reader;
    findings.push({ rule: "compose-invalid", severity: "error", message, file, line: error.line });
    return null;
  }
}

function report(reader: Reader, issue: z.core.$ZodIssue): void {
  if (issue.code !== "unrecognized_keys") reader.invalid(issue.path, `${issue.message}.`);
  else
    for (const key of issue.keys)
      reader.unsupported([...issue.path, key], Object.hasOwn(ADVICE, key) ? ADVICE[key] : undefined);
}

async function composeOf(reader: Reader, written: Written): Promise<Compose> {
  const { main: ofMain = {}, ...others } = written.services ?? {};
  const main = await serviceOf(reader, "main", ofMain, written);
  const sides: ComposeService[] = [];
  for (const [name, service] of Object.entries(others)) {
    if (service.profiles?.length)
      reader.idle(["services", name], "it has profiles, and a trial turns none on");
    else sides.push(await serviceOf(reader, name, service, written));
  }
  const all = [main, ...sides];
  for (const service of sides) {
    // A service may name the image that another one builds.
    const { image } = service;
    const builder = all.find(
      (other) =>
        image.kind === "named" &&
        other.image.kind !== "named" &&
        written.services?.[other.name]?.image === image.name,
    );
    if (builder) service.image = builder.image;
  }
  checkOrder(reader, all);

  const used = new Set(all.flatMap((service) => service.networks.map(({ network }) => network)));
  if (used.size > MOST_NETWORKS)
    reader.invalid(["networks"], `has over ${MOST_NETWORKS} networks. Join some.`);
  const networks = [...used].map((name) => ({ name, internal: written.networks?.[name]?.internal ?? false }));
  return { file: reader.file, main, sides, networks };
}

/** Drops optional dependencies on services that do not start. Any other, and a loop, is an error. */
function checkOrder(reader: Reader, services: readonly ComposeService[]): void {
  const names = new Set(services.map(({ name }) => name));
  const pathOf = (name: string, other: string): Path => ["services", name, "depends_on", other];
  for (const service of services) {
    for (const { service: other, condition, required } of service.dependsOn) {
      if (other === "main" && condition === "service_completed_successfully")
        reader.invalid(
          pathOf(service.name, other),
          "waits for main to end, which it never does. Use another condition.",
        );
      if (required && !names.has(other))
        reader.invalid(pathOf(service.name, other), "names no service that starts. Mend the name.");
    }
    service.dependsOn = service.dependsOn.filter((other) => names.has(other.service));
  }
  const free = ({ name, dependsOn }: ComposeService): boolean =>
    names.has(name) && !dependsOn.some(({ service }) => names.has(service));
  for (let next = services.find(free); next; next = services.find(free)) names.delete(next.name);
  const [first] = names;
  if (first !== undefined)
    reader.invalid(
      ["services", first, "depends_on"],
      `leads to a loop among ${[...names].join(", ")}. Break it.`,
    );
}
