import type { ExecRequest, ExecResult, Sandbox, SandboxSpec } from "@benchgate/registry";
import { merged } from "../group/settings.js";
import type { ImageFacts } from "../images/inspect.js";
import type { Container } from "../sandbox/container.js";
import type { Limiter } from "../sandbox/limiter.js";
import { DockerSandbox, type Started } from "../sandbox/sandbox.js";
import { create, startSandbox } from "../sandbox/start.js";
import type { Holder } from "./holder.js";

/** Starts a sandbox in a holder's network. The holder goes with the sandbox, or at once if that does not start. */
export async function startHeld(
  holder: Holder,
  limiter: Limiter,
  spec: SandboxSpec,
  image: ImageFacts,
): Promise<Sandbox> {
  const { engine } = holder.container;
  try {
    return await startSandbox(
      engine,
      limiter,
      spec,
      image,
      (request) => create(engine, merged(request, holder.joining)),
      (container, started) => new HeldSandbox(container, started, holder),
    );
  } catch (error) {
    await holder.remove().catch(() => undefined);
    throw error;
  }
}

/** A sandbox whose commands have no result once one of these holders has ended. */
export class GuardedSandbox extends DockerSandbox {
  constructor(
    container: Container,
    started: Started,
    private readonly holders: () => Iterable<Holder>,
  ) {
    super(container, started);
  }

  override async exec(request: ExecRequest): Promise<ExecResult> {
    const result = await super.exec(request);
    for (const holder of this.holders()) await holder.ensureRunning();
    return result;
  }
}

class HeldSandbox extends GuardedSandbox {
  constructor(
    container: Container,
    started: Started,
    private readonly holder: Holder,
  ) {
    super(container, started, () => [holder]);
  }

  override async dispose(): Promise<void> {
    await super.dispose();
    await this.holder.remove();
  }
}
