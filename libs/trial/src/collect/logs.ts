import { existsSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, posix } from "node:path";
import {
  sandboxPaths,
  verifierLogCaps,
  type DownloadRequest,
  type DownloadResult,
  type Sandbox,
} from "@benchgate/registry";
import { ifExists, writeJsonAtomic, quickFs, runBlocking, type Note } from "@benchgate/task";
import { limitMarks, omissionWarnings, passedLimit, type Caps } from "../calls/copies.js";
import type { TrialRecord } from "../state/record.js";
import { MANIFEST, PUBLISHED, type Artifacts } from "./artifacts.js";

const MIB = 1024 ** 2;
const AGENT_CAPS = {
  maxFileBytes: 64 * MIB,
  maxTotalBytes: 1024 * MIB,
  maxFiles: 50_000,
  oversize: "cut",
} as const;

/**
 * Copies the sandbox's `/logs` into a trial's folder. A download is among the dearest calls to an engine,
 * so in the usual case one serves the agent's logs, its artifacts and the verifier's files.
 */
export class Logs {
  readonly #staging: string;
  /** By the folder's name under `/logs`: where its content goes. */
  readonly #ofAgent: Record<string, string>;
  #fetched = false;
  #omissions: Note[] = [];
  #finished: Promise<Note[]> | undefined;

  constructor(
    /** The agent's present sandbox, which a restored snapshot may replace. */
    private readonly sandbox: () => Sandbox,
    private readonly artifacts: Artifacts,
    private readonly dir: string,
    private readonly record: TrialRecord,
    private readonly signal: AbortSignal,
  ) {
    this.#staging = join(dir, ".logs");
    this.#ofAgent = { agent: "agent", ...(artifacts.listsPublished ? {} : { artifacts: PUBLISHED }) };
  }

  /** Fetches the agent's and the verifier's folders, if they arrive whole within the verifier's caps. Otherwise it keeps nothing. */
  async fetchWithVerifiers(): Promise<boolean> {
    const targets = { ...this.#ofAgent, verifier: "verifier" };
    const { omitted } = await this.#download(targets, verifierLogCaps);
    // A file that is there already would win over the sandbox's, and might be an earlier reward.
    const clear = (await ifExists(quickFs.readdir(join(this.dir, "verifier"))))?.length === 0;
    this.#fetched = clear && omitted.length === 0 && existsSync(join(this.#staging, "verifier"));
    await this.#moveOut(this.#fetched ? targets : {});
    return this.#fetched;
  }

  /** Fetches the agent's part, if that is still to do. */
  async fetchAgents(): Promise<void> {
    if (this.#fetched) return;
    const together = await this.#download(this.#ofAgent, AGENT_CAPS);
    if (passedLimit(together)) await this.#fetchApart();
    else this.#omissions = omissionWarnings(sandboxPaths.logs, together);
    await this.#moveOut(this.#ofAgent);
    this.#fetched = true;
  }

  /** Each folder has the limits to itself, so that a flood in one costs the other nothing. */
  async #fetchApart(): Promise<void> {
    await this.#moveOut({});
    for (const name of Object.keys(this.#ofAgent)) {
      const source = posix.join(sandboxPaths.logs, name);
      const result = await this.#downloadTo(join(this.#staging, name), { ...AGENT_CAPS, source });
      this.#omissions.push(...omissionWarnings(source, result));
      this.record.mark(...limitMarks(source, result, AGENT_CAPS));
    }
  }

  /** Fetches the agent's part, and writes the manifest of artifacts, once. */
  finish(): Promise<Note[]> {
    return (this.#finished ??= this.#finish());
  }

  async #finish(): Promise<Note[]> {
    await this.fetchAgents();
    const status = existsSync(join(this.dir, PUBLISHED)) ? "ok" : "empty";
    const published = { source: sandboxPaths.artifacts, destination: PUBLISHED, type: "directory", status };
    await writeJsonAtomic(join(this.dir, MANIFEST), [
      ...(this.artifacts.listsPublished ? [] : [published]),
      ...this.artifacts.manifest,
    ]);
    return [...this.artifacts.warnings, ...this.#omissions];
  }

  #download(targets: Record<string, string>, caps: Caps): Promise<DownloadResult> {
    const skip = (path: string, isFolder: boolean): boolean => {
      const [top = "", ...rest] = path.split("/");
      return !Object.hasOwn(targets, top) || (rest.length === 0 && !isFolder);
    };
    return this.#downloadTo(this.#staging, { ...caps, source: sandboxPaths.logs, skip });
  }

  async #downloadTo(target: string, request: Omit<DownloadRequest, "target">): Promise<DownloadResult> {
    try {
      return await this.sandbox().download({ ...request, target, signal: this.signal });
    } catch (error) {
      // What a broken download left must not pass for the next one's.
      await this.#moveOut({});
      throw error;
    }
  }

  /** What an agent's plugin wrote on the host wins over a file of that name from the sandbox. */
  async #moveOut(targets: Record<string, string>): Promise<void> {
    for (const [name, folder] of Object.entries(targets)) {
      const entries = (await ifExists(quickFs.readdir(join(this.#staging, name)))) ?? [];
      if (entries.length > 0) await quickFs.makeFolders(join(this.dir, folder));
      for (const entry of entries) {
        const target = join(this.dir, folder, entry);
        if (!existsSync(target)) await quickFs.rename(join(this.#staging, name, entry), target);
      }
    }
    // After a move, only empty folders are left.
    const remove = { recursive: true, force: true };
    await (this.#fetched ? runBlocking(() => rmSync(this.#staging, remove)) : rm(this.#staging, remove));
  }
}
