import { closeSync, fstatSync, readSync } from "node:fs";
import { type BenchgateError, taskError } from "@benchgate/task";
import type { Host } from "../host/host.js";
import { type Folder, readAt } from "./tree.js";

export interface User {
  uid: number;
  gid: number;
  groups: number[];
  home: string;
}

const MAX_TABLE_BYTES = 1 << 18;

/** The rows of /etc/passwd or /etc/group, or none if a sandbox made something else of the file. */
function readTable(root: Folder, path: string): string[][] {
  const fd = readAt(root, path, ({ folder, name }) => folder.stat(name) && folder.openFile(name));
  if (fd == null) return [];
  try {
    const bytes = Buffer.allocUnsafe(Math.min(fstatSync(fd).size, MAX_TABLE_BYTES));
    const lines = bytes.toString("utf8", 0, readSync(fd, bytes)).split("\n");
    return lines.map((line) => line.split(":")).filter((row) => isId(row[2] ?? ""));
  } finally {
    closeSync(fd);
  }
}

function isId(text: string): boolean {
  return /^\d+$/.test(text) && Number(text) < 2 ** 31;
}

function unknown(kind: "user" | "group", name: string, file: string): BenchgateError {
  const message = `The sandbox has no ${kind} "${name}" in ${file}. Add it in the Dockerfile.`;
  return taskError("unknown-user", message);
}

function groupId(root: Folder, group: string): number {
  if (isId(group)) return Number(group);
  const id =
    readTable(root, "/etc/group").find(([name]) => name === group)?.[2] ?? (group === "root" ? 0 : null);
  if (id === null) throw unknown("group", group, "/etc/group");
  return Number(id);
}

function lookUp(root: Folder, spec: string): User {
  const [given = "", group] = spec.split(":");
  const user = given === "" || given === "root" ? "0" : given;
  const row = readTable(root, "/etc/passwd").find(([name, , id]) =>
    isId(user) ? id === user : name === user,
  );
  if (!row && !isId(user)) throw unknown("user", user, "/etc/passwd");
  const [name = "", , uid = user, primary = "0", , home = ""] = row ?? [];
  const gid = groupId(root, group || (isId(primary) ? primary : "0"));
  const memberships =
    row && !group ? readTable(root, "/etc/group").filter((row) => row[3]?.split(",").includes(name)) : [];
  const groups = [...new Set([gid, ...memberships.map((row) => Number(row[2]))])];
  return { uid: Number(uid), gid, groups, home: home || (uid === "0" ? "/root" : "/") };
}

function assertAvailable(host: Host, spec: string, { uid, gid }: Pick<User, "uid" | "gid">): void {
  if (host.isRoot || (uid === 0 && gid === 0)) return;
  throw taskError(
    "unsupported",
    `The local provider cannot act as the user "${spec}": unless benchgate runs as root, root is its only user. ` +
      "Use -e docker, or run benchgate as root.",
  );
}

/** `spec` is a name or a UID, with or without `:group`. */
export function resolveUser(host: Host, root: Folder, spec: string | null): User {
  const user = lookUp(root, spec ?? "root");
  assertAvailable(host, spec ?? "root", user);
  return user;
}

/** For `--chown`, where a user without a group gets the group of the same number. */
export function resolveOwner(host: Host, root: Folder, spec: string): Pick<User, "uid" | "gid"> | undefined {
  const { uid, gid } = lookUp(root, spec);
  const owner = { uid, gid: spec.includes(":") ? gid : uid };
  assertAvailable(host, spec, owner);
  return host.isRoot ? owner : undefined;
}
