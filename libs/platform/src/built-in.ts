import type { Kind, Kinds, Services } from "@benchgate/registry";

/** A new instance of one of benchgate's own, such as the sandbox provider `local`, for a plugin to build on. It can be spread. */
export async function builtIn<K extends Kind>(
  kind: K,
  name: string,
  services: Services,
  options?: unknown,
): Promise<Kinds[K]> {
  return spreadable(await (await import("./instance.js")).builtInRegistry(services).get(kind, name, options));
}

/** A plain object with the part's members, its class's methods included, each bound to the part. */
function spreadable<Part extends object>(part: Part): Part {
  const members: Record<string, unknown> = {};
  for (let from: unknown = part; from && from !== Object.prototype; from = Object.getPrototypeOf(from)) {
    for (const key of Object.getOwnPropertyNames(from).filter((name) => name !== "constructor")) {
      const value: unknown = Reflect.get(part, key);
      members[key] = typeof value === "function" ? value.bind(part) : value;
    }
  }
  return members as Part;
}
