import type { Registry } from "@benchgate/registry";
import { infrastructureError, messageOf, type EventListener } from "@benchgate/task";
import type { Config } from "../config.js";
import { providerOf } from "../trial/parts.js";

/** The name of the provider to use, once it is known to work. `auto` is `docker` if an engine answers, else `local`. */
export async function chooseSandbox(
  config: Config,
  registry: Registry,
  onEvent: EventListener,
): Promise<string> {
  const probed = async (name: string): Promise<string> => {
    await (await providerOf(name, config, registry)).probe();
    return name;
  };
  if (config.sandbox !== "auto") return probed(registry.canonicalName("sandboxes", config.sandbox));
  return probed("docker").catch(async (noEngine: unknown) => {
    const name = await probed("local").catch((noLocal: unknown) => {
      const message = `No sandbox provider works here.\ndocker: ${messageOf(noEngine)}\nlocal: ${messageOf(noLocal)}`;
      throw infrastructureError("no-sandbox", message);
    });
    const message =
      "No container engine answers, so the local sandbox is used. It is for tasks that you trust. Run with -e docker to see what was tried.";
    onEvent({ type: "notice", message });
    return name;
  });
}
