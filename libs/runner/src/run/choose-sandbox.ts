import type { Config } from "@benchgate/config";
import type { Registry, Services } from "@benchgate/registry";
import { infrastructureError, messageOf, type EventListener } from "@benchgate/task";
import { providerOf, verifierOf } from "@benchgate/trial";
import type { CallControl } from "../control.js";
import type { Fleet } from "../schedule/fleet.js";
import type { Lease } from "./leases.js";

/** Why `auto` does not choose `local` for foreign tasks. */
export const NO_LOCAL_FOR_FOREIGN =
  "Other people's tasks need a container engine, since the local sandbox isolates them less. If you trust them, run with -e local.";

/** Whether the user has said which container engine to use. `auto` then means `docker`. */
export function namesEngine(env: Services["env"]): boolean {
  return Boolean(env.DOCKER_HOST) || Boolean(env.DOCKER_CONTEXT);
}

/** Settles where a run's trials go: to a fleet's provider, or to one of this machine. */
export class SandboxChooser {
  constructor(
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly fleet: Fleet | null,
  ) {}

  async prepare(config: Config, foreign: boolean, lease: Lease, control: CallControl): Promise<string> {
    const { registry, services, fleet } = this;
    await verifierOf(config.verifier, config, registry);
    if (fleet) return fleet.prepare(config, control, foreign);
    const name = await chooseSandbox(config, foreign, { registry, services, onEvent: control.onEvent });
    await lease.recordProvider({ name, options: config.options.sandboxes[name] });
    return name;
  }
}

/**
 * The name of the provider to use, once it is known to work. `auto` is `docker` if an engine answers. Else it is
 * `local`, unless the tasks are `foreign` or the engine was named.
 */
export async function chooseSandbox(
  config: Config,
  foreign: boolean,
  { registry, services, onEvent }: { registry: Registry; services: Services; onEvent: EventListener },
): Promise<string> {
  const probed = async (name: string): Promise<string> => {
    await (await providerOf(name, config, registry)).probe();
    return name;
  };
  if (config.sandbox !== "auto") return probed(registry.canonicalName("sandboxes", config.sandbox));
  return probed("docker").catch(async (noEngine: unknown) => {
    if (namesEngine(services.env)) throw noEngine;
    if (foreign)
      throw infrastructureError("no-sandbox", `${messageOf(noEngine)}\n${NO_LOCAL_FOR_FOREIGN}`, noEngine);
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
