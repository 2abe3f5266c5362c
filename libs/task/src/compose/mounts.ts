import { posix } from "node:path";
import type { Path } from "./document.js";
import type { Reader } from "./reader.js";
import type { Written, WrittenService } from "./schema.js";
import type { ServiceMount } from "../model/compose.js";
import { mountPoint } from "./values.js";
import { HOST_LOGS } from "./variables.js";

type Where = Pick<ServiceMount, "target" | "readOnly" | "line">;

/** A trial replaces these folders of `main`, which it cannot do to a mount. */
const REPLACED = /^\/(logs|(tests|solution|logs\/verifier)(\/.*)?)$/;

/** A service's `volumes`, `secrets` and `configs`, but for those of type `tmpfs`. */
export async function mountsOf(
  reader: Reader,
  name: string,
  service: WrittenService,
  all: Written,
): Promise<ServiceMount[]> {
  const mounts = new Map<string, ServiceMount>();
  const add = (path: Path, mount: ServiceMount | null): void => {
    if (!mount) return;
    if (name === "main" && REPLACED.test(mount.target))
      reader.invalid(path, `mounts ${mount.target}, which a trial fills itself. Mount it elsewhere.`);
    mounts.set(mount.target, mount);
  };

  for (const [index, { type, source, target, read_only }] of (service.volumes ?? []).entries()) {
    const path = ["services", name, "volumes", index];
    const where = { target, readOnly: read_only, line: reader.yaml.lineOf(path) };
    if (type === "bind") add(path, await bind(reader, path, source ?? "", where));
    if (type !== "volume") continue;
    if (source !== undefined && !Object.hasOwn(all.volumes ?? {}, source))
      reader.invalid(
        path,
        `names the volume "${source}", which is not under volumes. Add it there, or start a path with ./`,
      );
    add(path, { kind: "volume", name: source ?? `${name}:${target}`, ...where });
  }

  for (const [key, folder] of [
    ["secrets", "/run/secrets"],
    ["configs", "/"],
  ] as const) {
    for (const [index, { source, target = source }] of (service[key] ?? []).entries()) {
      const path = ["services", name, key, index];
      const written = Object.entries(all[key] ?? {}).find(([other]) => other === source)?.[1].file;
      const point = mountPoint.safeParse(posix.resolve(folder, target));
      if (written === undefined)
        reader.invalid(path, `names ${source}, which is not under ${key}. Add it there.`);
      else if (!point.success)
        reader.invalid(path, `has a target that ${point.error.issues[0]?.message ?? ""}.`);
      else {
        const file = await reader.require([key, source, "file"], written, "file");
        const where = { target: point.data, readOnly: true, line: reader.yaml.lineOf(path) };
        if (file !== null) add(path, { kind: "file", path: file, ...where });
      }
    }
  }
  return [...mounts.values()];
}

async function bind(reader: Reader, path: Path, source: string, where: Where): Promise<ServiceMount | null> {
  if (source.startsWith(HOST_LOGS)) return logs(reader, path, source.slice(HOST_LOGS.length), where);
  if (source === "" || source.startsWith("~")) {
    reader.invalid(path, "needs a source that is a path in the task, or an absolute one.");
    return null;
  }
  const inTask = reader.inTask(source);
  if (inTask === null) {
    reader.restrict(path, `${source} is outside the task's folder`);
    return { kind: "host", path: reader.onHost(source), ...where };
  }
  const entry = await reader.find(path, inTask);
  if (entry === null) return { kind: "missing", path: inTask, ...where };
  if (entry?.type === "file" || entry?.type === "folder")
    return { kind: entry.type, path: entry.path, ...where };
  if (entry) reader.invalid(path, `names ${inTask}, which is neither a file nor a folder. Remove it.`);
  return null;
}

function logs(reader: Reader, path: Path, folder: string, where: Where): ServiceMount | null {
  if (path[1] === "main" && folder === where.target) return null;
  if (folder === "/logs/agent" || folder === "/logs/artifacts")
    return { kind: "logs", path: folder, ...where };
  reader.unsupported(
    path,
    `Only the whole of /logs/agent and of /logs/artifacts can be shared, not ${folder}.`,
  );
  return null;
}
