import { randomBytes } from "node:crypto";
import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type {
  Image,
  ImageRequest,
  ImageSource,
  Sandbox,
  SandboxProvider,
  SandboxSpec,
} from "@benchgate/registry";

export interface SandboxSubject {
  provider: SandboxProvider;
  /** An image whose user is root, with `sh` and BusyBox's tools or their like. */
  base: ImageSource;
  /** The name of a user of that image who is not root. Null leaves out the cases that need one. */
  otherUser: string | null;
  /** A second instance with the same settings, to clean up as the next process would. */
  laterProvider?: SandboxProvider;
  /** Its sandboxes and builds run on other machines. A read-only mount is then a copy, and no other can be had. */
  remote?: boolean;
  /** It stops a command's processes before it kills them, and heeds `keepDetached`. Without this, those cases are left out. */
  keepsDetached?: boolean;
  /** Its downloads make the `exactCopy` that is asked for. Without this, those cases are left out. */
  copiesExactly?: boolean;
}

export interface SandboxCase {
  name: string;
  /** False if the subject lacks what the case needs. Skip it then. */
  appliesTo(subject: SandboxSubject): boolean;
  /** Rejects if the provider does not conform. */
  run(subject: SandboxSubject): Promise<void>;
}

/** An empty folder in each sandbox, in which commands start. */
export const WORK = "/conformance";

export function uniqueName(): string {
  return `conformance-${randomBytes(6).toString("hex")}`;
}

export function defineCase(
  name: string,
  body: (fixture: Fixture) => Promise<void>,
  appliesTo: SandboxCase["appliesTo"] = () => true,
): SandboxCase {
  async function run(subject: SandboxSubject): Promise<void> {
    const fixture = new Fixture(subject);
    try {
      await body(fixture);
    } finally {
      await fixture.cleanUp();
    }
  }
  return { name, appliesTo, run };
}

export const hasOtherUser = ({ otherUser }: SandboxSubject): boolean => otherUser !== null;

export const isNearby = ({ remote }: SandboxSubject): boolean => !remote;

export const hasNetworkOff = ({ provider }: SandboxSubject): boolean =>
  provider.capabilities.networkModes.includes("no-network");

/** Makes what one case needs, and removes it afterwards. */
export class Fixture {
  readonly runId = uniqueName();
  private readonly runIds = new Set([this.runId]);
  private readonly sandboxes: Sandbox[] = [];
  private readonly folders: string[] = [];
  private readonly ended = new AbortController();

  constructor(readonly subject: SandboxSubject) {}

  image(source = this.subject.base, changes: Partial<ImageRequest> = {}): Promise<Image> {
    const defaults = { runId: this.runId, network: !hasNetworkOff(this.subject), signal: this.ended.signal };
    return this.subject.provider.image({ source, ...defaults, ...changes });
  }

  async start(changes: Partial<SandboxSpec> = {}): Promise<Sandbox> {
    this.runIds.add(changes.runId ?? this.runId);
    const sandbox = await this.subject.provider.start({
      runId: this.runId,
      image: changes.image ?? (await this.image()),
      network: { mode: hasNetworkOff(this.subject) ? "no-network" : "public" },
      limits: { cpus: null, memoryMb: null, storageMb: null },
      env: {},
      workdir: WORK,
      folders: [],
      mounts: [],
      signal: this.ended.signal,
      ...changes,
    });
    this.sandboxes.push(sandbox);
    return sandbox;
  }

  /** A host folder with these files in it. */
  async folder(files: Record<string, string | Uint8Array> = {}): Promise<string> {
    const folder = await realpath(await mkdtemp(join(tmpdir(), "benchgate-")));
    this.folders.push(folder);
    for (const [name, content] of Object.entries(files)) {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), content);
    }
    return folder;
  }

  async cleanUp(): Promise<void> {
    try {
      await Promise.all(this.sandboxes.map((sandbox) => sandbox.dispose()));
    } finally {
      this.ended.abort();
      for (const runId of this.runIds) await this.subject.provider.removeRun(runId);
      for (const folder of this.folders) await rm(folder, { recursive: true, force: true });
    }
  }
}
