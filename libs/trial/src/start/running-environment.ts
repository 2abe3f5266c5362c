import { appendFileSync } from "node:fs";
import { join } from "node:path";
import {
  sandboxPaths,
  type Image,
  type Mount,
  type Sandbox,
  type SandboxSpec,
  type TrialNetwork,
} from "@benchgate/registry";
import { taskError } from "@benchgate/task";
import { neighboursIn } from "../build/composition.js";
import { watchCalls } from "../calls/repeatable.js";
import type { EnvironmentSource } from "../spec/environment-source.js";
import { guardFor, type Policies } from "../spec/network.js";
import type { TrialContext } from "../state/context.js";
import { TrialSandboxes } from "./sandboxes.js";
import { programOf } from "./services/entrypoint.js";
import { TrialGroup } from "./services/group.js";
import { TrialServices } from "./services/services.js";

/** A started sandbox with its network and its side services. */
export interface RunningEnvironment {
  source: EnvironmentSource;
  /** The image that `source` gives, even if the sandbox started from a snapshot. */
  image: Image;
  /** Whether it has a Compose file or an entrypoint, so that its files may differ from one start to the next. */
  runsPrograms: boolean;
  sandbox: Sandbox;
  sandboxes: TrialSandboxes;
  /** The caller attaches the sandbox to it. */
  network: TrialNetwork;
  /** Once the network is attached, the caller starts the remaining services with `afterMain`. */
  services: TrialServices;
  /** Null unless a Compose file asks for more than a plain sandbox. */
  group: TrialGroup | null;
  /** Removes the sandbox and its side services before the trial's end. */
  close(): Promise<void>;
}

interface EnvironmentRequest {
  source: EnvironmentSource;
  policies: Policies;
  /** For the side services' output. */
  logsDir: string;
  /** Whether the sandbox has to reach the gateway. */
  needsService?: boolean;
  mounts?: readonly Mount[];
  /** Starts from this in place of the source's image. */
  snapshot?: Image;
}

/** The phases `build` and `start`. */
export async function startEnvironment(
  { source, policies, logsDir, needsService = false, mounts = [], snapshot }: EnvironmentRequest,
  context: TrialContext,
): Promise<RunningEnvironment> {
  const { spec, record } = context;
  const { provider, images, networks } = context.dependencies;
  const { dir, signal, later } = context.control;
  const { runId, scratchDir, config } = spec.settings;
  const { limits, workdir, buildTimeoutSec } = source.settings;

  const env = context.resolve(source.settings.env);
  const guard = guardFor(provider, spec.settings);
  const composition = await images.compositionOf(source);
  record.warn(...(composition?.warnings ?? []));

  const network = await networks.open({
    policies,
    forceProxy: config.network === "proxy",
    needsService,
    privateHosts: config.privateHosts,
    neighbours: neighboursIn(composition),
    scratchDir,
    log: join(dir, "network.log"),
    signal,
  });
  context.onEnd(async () => record.warn(...(await network.close())));
  const { mode } = network.spec.network;
  if (!provider.capabilities.networkModes.includes(mode)) {
    throw taskError(
      "unsupported",
      `The ${spec.identity.sandbox} provider cannot give a sandbox the network mode "${mode}". Use another provider.`,
    );
  }

  const building = { signal, onLog: (text: string) => appendFileSync(join(dir, "build.log"), text) };
  const build = (): Promise<Map<string, Image>> => images.forServices(source, composition, building);
  // A trial from a snapshot follows one that has built everything.
  const built = await (snapshot ? build() : record.phase("build", build));
  const image = built.get("main");
  if (!image) throw new Error("The image of main was not made.");

  const main = composition?.main;
  const sandboxSpec: SandboxSpec = {
    runId,
    image: snapshot ?? image,
    network: network.spec.network,
    ...(guard && { guard }),
    limits: {
      ...limits,
      cpus: main?.limits.cpus ?? limits.cpus,
      memoryMb: main?.limits.memoryMb ?? limits.memoryMb,
    },
    env: { ...main?.env, ...env },
    workdir: workdir ?? main?.workdir ?? null,
    folders: [sandboxPaths.agentLogs, sandboxPaths.verifierLogs, sandboxPaths.artifacts],
    mounts: [],
    signal,
  };
  const online =
    policies.verifier.mode === "public" && config.network !== "proxy" && provider.capabilities.ownPorts;
  const sandboxes = new TrialSandboxes(provider, sandboxSpec, network, online, (imageSource) =>
    images.forSource(imageSource, buildTimeoutSec, building),
  );
  const dispose = (): Promise<void> => sandboxes.disposeAll();
  // The result waits for the removal only if the trial's network ends with it, or the next trial may want its ports.
  const canWait = network.spec.mounts.length === 0 && (provider.capabilities.ownPorts || mode !== "public");
  context.onEnd(async () => (later && canWait ? later(dispose) : dispose()));

  const group = composition?.needsGroup
    ? new TrialGroup(composition, { ...sandboxSpec, mounts }, network)
    : null;
  const program = await programOf(source, image, composition);
  const services = new TrialServices({
    composition,
    group,
    images: built,
    program,
    timeoutSec: buildTimeoutSec,
    logsDir,
    signal,
    warn: (...notes) => record.warn(...notes),
  });
  context.onEnd(() => services.close());

  const sandbox = await record.phase("start", async () => {
    if (!group) return sandboxes.startUnattached({ mounts });
    await group.open(provider, scratchDir);
    await services.beforeMain();
    return group.startMain();
  });
  record.warn(...sandboxSpec.image.warnings, ...sandbox.warnings);
  return {
    source,
    image,
    runsPrograms: composition !== null || program !== null,
    sandbox: watchCalls(sandbox),
    sandboxes,
    network,
    services,
    group,
    close: () => (group ? services.close() : sandbox.dispose()),
  };
}
