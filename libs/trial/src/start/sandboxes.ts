import type {
  Image,
  ImageSource,
  Sandbox,
  SandboxFactory,
  SandboxProvider,
  SandboxSpec,
  TrialNetwork,
} from "@benchgate/registry";
import { watchCalls } from "../calls/repeatable.js";

/** The sandboxes of one trial: the agent's, and those that its verifier asks for. */
export class TrialSandboxes implements SandboxFactory {
  readonly #snapshots: Image[] = [];
  readonly #started: Promise<Sandbox>[] = [];

  constructor(
    private readonly provider: SandboxProvider,
    private readonly spec: SandboxSpec,
    private readonly network: TrialNetwork,
    /** Whether the verifier's sandboxes may have a public network of their own, and so need no proxy. */
    private readonly online: boolean,
    readonly image: (source: ImageSource) => Promise<Image>,
  ) {}

  async start(changes: Partial<SandboxSpec> = {}): Promise<Sandbox> {
    // A sandbox with a network of its own does not use the trial's proxy.
    if (changes.network ?? this.online)
      return watchCalls(await this.#start({ ...this.spec, network: { mode: "public" }, ...changes }));
    const sandbox = await this.startUnattached(changes);
    await this.network.attach(sandbox);
    return watchCalls(sandbox);
  }

  /** Starts a sandbox on the trial's network. The caller attaches it. */
  startUnattached(changes: Partial<SandboxSpec>): Promise<Sandbox> {
    const { env, mounts, ...spec } = { ...this.spec, ...changes };
    const shared = this.network.spec;
    return this.#start({
      ...spec,
      ...shared,
      env: { ...env, ...shared.env },
      mounts: [...mounts, ...shared.mounts],
    });
  }

  #start(spec: SandboxSpec): Promise<Sandbox> {
    const sandbox = this.provider.start(spec);
    this.#started.push(sandbox);
    return sandbox;
  }

  async snapshot(sandbox: Sandbox): Promise<Image> {
    const image = await sandbox.snapshot();
    this.#snapshots.push(image);
    return image;
  }

  async disposeAll(): Promise<void> {
    const started = await Promise.allSettled(this.#started);
    await Promise.all(
      started.flatMap((sandbox) => (sandbox.status === "fulfilled" ? [sandbox.value.dispose()] : [])),
    );
    for (const image of this.#snapshots.toReversed()) await this.provider.removeSnapshot(image);
  }
}
