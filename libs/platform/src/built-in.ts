import { bindMethods, type Kind, type Kinds, type Services } from "@benchgate/registry";

/** A new instance of one of benchgate's own, such as the sandbox provider `local`, for a plugin to build on. It can be spread. */
export async function builtIn<K extends Kind>(
  kind: K,
  name: string,
  services: Services,
  options?: unknown,
): Promise<Kinds[K]> {
  return {
    ...bindMethods(await (await import("./instance.js")).builtInRegistry(services).get(kind, name, options)),
  };
}
