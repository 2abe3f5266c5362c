import { appendFileSync } from "node:fs";
import { join } from "node:path";
import {
  sandboxPaths,
  type Image,
  type Mount,
  type Networks,
  type Sandbox,
  type SandboxProvider,
  type TrialNetwork,
} from "@benchgate/registry";
import { taskError, type Variables } from "@benchgate/task";
import type { Images } from "./images.js";
import { guardFor, type Policies } from "./network.js";
import type { Place } from "./place.js";
import type { TrialRecord } from "./record.js";
import { TrialSandboxes } from "./sandboxes.js";
import { neighboursIn } from "./services/compose.js";
import { programOf } from "./services/entrypoint.js";
import { TrialGroup } from "./services/group.js";
import { TrialServices } from "./services/services.js";
import type { TrialControl, TrialSpec } from "./spec.js";

/** A started sandbox with its network, which the caller attaches. */
export interface Site {
  sandbox: Sandbox;
  sandboxes: TrialSandboxes;
  network: TrialNetwork;
  /** Once the network is attached, the caller starts the rest of them with `afterMain`. */
  services: TrialServices;
  /** Removes the sandbox and its side services before the trial's end. */
  close(): Promise<void>;
}

export interface SiteRequest {
  place: Place;
  policies: Policies;
  env: Variables;
  needsService: boolean;
  mounts: readonly Mount[];
  /** In place of the place's own. */
  image: Image | undefined;
  /** For the side services' output. */
  logsDir: string;
}

export interface SiteContext {
  spec: TrialSpec;
  control: TrialControl;
  record: TrialRecord;
  provider: SandboxProvider;
  images: Images;
  networks: Networks;
  /** Takes what has to be done when the trial ends. */
  onEnd: (cleanUp: () => Promise<unknown>) => void;
}

/** The phases `build` and `start`. */
export async function openSite(request: SiteRequest, context: SiteContext): Promise<Site> {
  const { place, policies, env, needsService, mounts } = request;
  const { spec, control, record, provider, images, onEnd } = context;
  const { runId, scratchDir, config } = spec.settings;
  const { dir, signal } = control;

  const guard = guardFor(provider, spec.settings);
  const composition = await images.compositionOf(place);
  record.warn(...(composition?.warnings ?? []));

  const log = join(dir, "network.log");
  const network = await context.networks.open({
    policies,
    forceProxy: config.network === "proxy",
    needsService,
    privateHosts: config.privateHosts,
    neighbours: neighboursIn(composition),
    scratchDir,
    log,
    signal,
  });
  onEnd(async () => record.warn(...(await network.close())));
  const { mode } = network.spec.network;
  if (!provider.capabilities.networkModes.includes(mode)) {
    throw taskError(
      "unsupported",
      `The ${spec.identity.sandbox} provider cannot give a sandbox the network mode "${mode}". Use another provider.`,
    );
  }

  const building = { signal, onLog: (text: string) => appendFileSync(join(dir, "build.log"), text) };
  const build = (): Promise<Map<string, Image>> => images.forServices(place, composition, building);
  // A trial from a snapshot follows one that has built everything.
  const built = await (request.image ? build() : record.phase("build", build));
  const own = built.get("main");
  if (!own) throw new Error("The image of main was not made.");
  const image = request.image ?? own;
  const { limits, workdir, buildTimeoutSec } = place.environment;
  const main = composition?.main;
  const folders = [sandboxPaths.agentLogs, sandboxPaths.verifierLogs, sandboxPaths.artifacts];
  const like = {
    runId,
    image,
    network: network.spec.network,
    ...(guard && { guard }),
    limits: {
      ...limits,
      cpus: main?.limits.cpus ?? limits.cpus,
      memoryMb: main?.limits.memoryMb ?? limits.memoryMb,
    },
    env: { ...main?.env, ...env },
    workdir: workdir ?? main?.workdir ?? null,
    folders,
    mounts: [],
    signal,
  };
  const online =
    policies.verifier.mode === "public" && config.network !== "proxy" && provider.capabilities.ownPorts;
  const sandboxes = new TrialSandboxes(provider, like, network, online, (source) =>
    images.forSource(source, buildTimeoutSec, building),
  );
  const dispose = (): Promise<void> => sandboxes.disposeAll();
  // The result need not wait for this, unless the trial's network ends with it, or the next trial may want its ports.
  const { later } = control;
  const harmless = network.spec.mounts.length === 0 && (provider.capabilities.ownPorts || mode !== "public");
  onEnd(async () => {
    if (later && harmless) later(dispose);
    else await dispose();
  });
  const group = composition?.needsGroup ? new TrialGroup(composition, { ...like, mounts }, network) : null;
  const services = new TrialServices({
    composition,
    group,
    images: built,
    program: await programOf(place, own, composition),
    timeoutSec: buildTimeoutSec,
    logsDir: request.logsDir,
    signal,
    warn: (...notes) => record.warn(...notes),
  });
  onEnd(() => services.close());
  const sandbox = await record.phase("start", async () => {
    if (!group) return sandboxes.startUnattached({ mounts });
    await group.open(provider, scratchDir);
    await services.beforeMain();
    return group.startMain();
  });
  record.warn(...image.warnings, ...sandbox.warnings);
  return {
    sandbox,
    sandboxes,
    network,
    services,
    close: () => (group ? services.close() : sandbox.dispose()),
  };
}
