import { chmod, copyFile, mkdir, mkdtemp, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { GroupSpec, MemberSpec } from "@benchgate/registry";
import { ifExists, taskError, type ComposeService, type ServiceMount } from "@benchgate/task";
import type { Composition } from "../../build/composition.js";

const nameOf = (mount: ServiceMount): string => `${mount.kind}:${"name" in mount ? mount.name : mount.path}`;

/** What one trial's services mount. Of the task they get copies, so that no trial changes it or sees another's writes. */
export class Storage {
  readonly #mounts: ServiceMount[];
  /** By path in the task. */
  readonly #copies = new Map<string, string>();
  #folder: string | undefined;

  constructor(private readonly composition: Composition) {
    this.#mounts = [composition.main, ...composition.sides].flatMap(({ mounts }) => mounts);
  }

  /** Copies the files, and gives the volumes. */
  async prepare(scratchDir: string): Promise<GroupSpec["volumes"]> {
    const { dir, file } = this.composition;
    const volumes = new Map<string, GroupSpec["volumes"][number]>();
    for (const mount of this.#mounts) {
      const name = nameOf(mount);
      if (mount.kind === "volume") volumes.set(name, { name });
      else if (mount.kind === "folder") volumes.set(name, { name, source: join(dir, mount.path) });
      else if (mount.kind === "file") await this.#copy(mount.path, scratchDir);
      else if (mount.kind !== "host") volumes.set(name, { name, mode: 0o777 });
      else if (!(await ifExists(stat(mount.path))))
        throw taskError(
          "mount-missing",
          `${file}:${mount.line} mounts ${mount.path}, which does not exist. Make it, or mend the path.`,
        );
    }
    return [...volumes.values()];
  }

  of(service: ComposeService): Pick<MemberSpec, "mounts" | "volumes"> {
    // What a side service shares of the logs has to be a volume in `main` too.
    const logs = this.#mounts.flatMap((mount) =>
      service.name === "main" && mount.kind === "logs"
        ? [{ ...mount, target: mount.path, readOnly: false }]
        : [],
    );
    const all = [...new Map([...logs, ...service.mounts].map((mount) => [mount.target, mount])).values()];
    const mounts: MemberSpec["mounts"][number][] = [];
    const volumes: MemberSpec["volumes"][number][] = [];
    for (const mount of all) {
      const { kind, target, readOnly } = mount;
      const source =
        kind === "host" ? mount.path : kind === "file" ? this.#copies.get(mount.path) : undefined;
      if (source === undefined) volumes.push({ name: nameOf(mount), target, readOnly });
      else mounts.push({ source, target, readOnly });
    }
    return { mounts, volumes };
  }

  async remove(): Promise<void> {
    if (this.#folder !== undefined) await rm(this.#folder, { recursive: true, force: true });
  }

  async #copy(path: string, scratchDir: string): Promise<void> {
    if (this.#copies.has(path)) return;
    await mkdir(scratchDir, { recursive: true });
    this.#folder ??= await mkdtemp(join(scratchDir, "mounts-"));
    const [source, copy] = [join(this.composition.dir, path), join(this.#folder, String(this.#copies.size))];
    await copyFile(source, copy);
    await chmod(copy, (await stat(source)).mode & 0o100 ? 0o755 : 0o644);
    this.#copies.set(path, copy);
  }
}
