import { join, posix } from "node:path";
import { shellCommand } from "@benchgate/kit";
import {
  sandboxPaths,
  type DownloadRequest,
  type DownloadResult,
  type Sandbox,
  type SideService,
  type Upload,
} from "@benchgate/registry";
import {
  excludeFilter,
  infrastructureError,
  quickFs,
  someOf,
  tailOf,
  type Artifact,
  type Note,
  type Task,
} from "@benchgate/task";
import {
  COPY_CAPS,
  downloadThroughLink,
  inOrder,
  isWithin,
  limitMarks,
  omissionWarnings,
  openedToAll,
  uploadsOf,
} from "../calls/copies.js";
import type { TrialContext } from "../state/context.js";
import { withoutLinksToTests } from "./links-to-tests.js";

/** Paths in a trial's folder. */
export const MANIFEST = "artifacts/manifest.json";
export const PUBLISHED = `artifacts${sandboxPaths.artifacts}`;

/** An entry of Harbor's manifest of artifacts. */
interface ManifestEntry {
  source: string;
  destination: string;
  type: "file" | "directory";
  status: "ok" | "empty" | "failed" | "skipped";
  /** Absent for `main`. */
  service?: string;
}

type Source = Pick<SideService, "exec" | "download">;

/**
 * Copies the artifacts that a task declares into a trial's folder. What the task gets wrong is a warning.
 * For a separate verifier it also keeps exact copies, outside that folder, until the trial ends.
 */
export class Artifacts {
  readonly warnings: Note[] = [];
  readonly manifest: ManifestEntry[] = [];
  /** Whether `/logs/artifacts` is collected here. If not, it comes with the logs. */
  readonly listsPublished: boolean;
  readonly #wanted: readonly Artifact[];
  /** What a separate verifier gets, by path in the sandbox. */
  readonly #forVerifier = new Map<string, Upload[]>();

  constructor(
    private readonly task: Task,
    private readonly sandbox: Sandbox,
    private readonly dir: string,
    private readonly context: TrialContext,
  ) {
    const listed = task.artifacts.some(
      ({ source, service }) => !service && this.#absolute(source) === sandboxPaths.artifacts,
    );
    // What crosses to a separate verifier must arrive whole, which a log need not.
    const implied =
      task.verifier.separate && !listed
        ? [{ source: sandboxPaths.artifacts, destination: null, exclude: [] }]
        : [];
    this.#wanted = [...implied, ...task.artifacts];
    this.listsPublished = listed || implied.length > 0;
  }

  /** Puts what was collected into another sandbox, at its original paths. A folder replaces what is there. */
  async restoreIn(sandbox: Sandbox): Promise<void> {
    const { uploads, removed } = withoutLinksToTests(inOrder([...this.#forVerifier.values()].flat()));
    if (removed.length > 0) {
      const names = someOf(removed.map((path) => Buffer.from(path).toString()));
      const message = `Links to the verifier's own files were left out: ${names}.`;
      this.context.record.warn({ kind: "link-to-tests", message });
    }
    const { user } = this.task.verifier;
    const mayLackAccess = user !== null && user !== this.task.agent.user && !/^(root|0)(:|$)/.test(user);
    if (uploads.length > 0)
      await sandbox.upload(mayLackAccess ? uploads.map(openedToAll) : uploads, this.context.control.signal);
  }

  get needsSideServices(): boolean {
    return [...this.task.verifier.collect, ...this.#wanted].some(({ service }) => service !== undefined);
  }

  /** The hooks, and then the artifacts: of `main`, or of the side services if there is a way to find them. */
  async collect(sideService?: (name: string) => Source): Promise<void> {
    const main = sideService ? undefined : this.sandbox;
    const sourceOf = (service?: string): Source | undefined =>
      service === undefined ? main : sideService?.(service);
    for (const { command, user, timeoutSec, service } of this.task.verifier.collect) {
      const result = await sourceOf(service)?.exec({
        command: shellCommand(command),
        user,
        timeoutSec,
        signal: this.context.control.signal,
      });
      if (!result || result.exitCode === 0) continue;
      const ending = result.timedOut ? "timed out" : `exited with ${String(result.exitCode)}`;
      const message =
        `The collect command ${JSON.stringify(command)} ${ending}. ${tailOf(result.stderr)}`.trimEnd();
      this.warnings.push({ kind: "collect-failed", message });
    }
    for (const artifact of this.#wanted) {
      const from = sourceOf(artifact.service);
      if (from) await this.#copy(artifact, from);
    }
  }

  async #copy({ source, destination: wanted, exclude, service }: Artifact, from: Source): Promise<void> {
    const destination = posix.join("artifacts", wanted ?? source).replace(/\/$/, "");
    const taken = [
      MANIFEST,
      ...(this.listsPublished ? [] : [PUBLISHED]),
      ...this.manifest.map((entry) => entry.destination),
    ];
    const overlap = taken.find(
      (other) => `${other}/`.startsWith(`${destination}/`) || destination.startsWith(`${other}/`),
    );
    const path = this.#absolute(source);
    const { separate } = this.task.verifier;
    const { signal } = this.context.control;
    const request = { ...COPY_CAPS, source: path, skip: excludeFilter(exclude), signal };
    if (overlap !== undefined) {
      this.manifest.push({ source, destination, type: "directory", status: "skipped", service });
      // It comes with the folder that holds it.
      if (wanted === null && !service && destination.startsWith(`${PUBLISHED}/`)) return;
      this.warnings.push({
        kind: "artifact-skipped",
        message: `The artifact ${source} overlaps ${overlap}. Give it another destination.`,
      });
      // Only the trial's folder has no room for it.
      if (separate && !this.#forVerifier.has(path))
        this.#report(source, await this.#keep(from, request, null));
      return;
    }
    const target = join(this.dir, destination);
    const result = await (separate
      ? this.#keep(from, request, target)
      : from.download({ ...request, target }));
    this.#report(source, result);
    const type = result.found === "folder" ? "directory" : "file";
    const hasContent = result.files > 0 || result.exact?.entries.some((entry) => entry.type === "link");
    const status = hasContent ? "ok" : result.found === "folder" ? "empty" : "failed";
    this.manifest.push({ source, destination, type, status, service });
  }

  /** Downloads an artifact that is to cross to a separate verifier. */
  async #keep(
    from: Source,
    request: Omit<DownloadRequest, "target">,
    hostPath: string | null,
  ): Promise<DownloadResult> {
    const folder = this.context.scratchFolder();
    await quickFs.makeFolders(folder);
    const target = hostPath ?? join(folder, "tree");
    const staysBehind = (path: string): boolean =>
      !this.#wanted.some(({ source }) => isWithin(path, this.#absolute(source)));
    const exactCopy = join(folder, "exact");
    const result = await downloadThroughLink(from, { ...request, target, exactCopy }, staysBehind);
    const lost = result.omitted.filter(({ reason }) => reason === "not-regular" || reason === "bad-name");
    if (!result.exact && lost.length > 0) {
      const names = someOf(lost.map(({ path }) => posix.join(request.source, path)));
      const message = `The sandbox provider cannot carry ${names} to a separate verifier. Use one that makes exact copies.`;
      throw infrastructureError("work-altered", message);
    }
    this.#forVerifier.set(request.source, uploadsOf(result, target, request.source));
    return result;
  }

  #report(source: string, result: DownloadResult): void {
    this.warnings.push(...omissionWarnings(source, result));
    this.context.record.mark(...limitMarks(source, result, COPY_CAPS));
  }

  #absolute(source: string): string {
    return posix.resolve(this.sandbox.workdir, source);
  }
}
