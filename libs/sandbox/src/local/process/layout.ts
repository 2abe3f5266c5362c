import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Mount } from "@benchgate/registry";
import { mountMissing } from "../../shared/index.js";
import { type Host, isWithin, readHostMounts } from "../host/host.js";
import type { Recipe } from "../images/recipe.js";
import { type Store, makeFolders, writeWithMode } from "../images/store.js";
import type { SandboxNetwork } from "../network/networks.js";
import { type OuterRoot, CPU_FOLDER, DEVICES, SANDBOX_ROOT } from "./outer-root.js";

export interface Layout {
  /** The sandbox's folder on the host. Its writes land in `upper/0`, `upper/1`, … */
  folder: string;
  outer: OuterRoot;
  recipe: Recipe;
  mounts: readonly Mount[];
  network: SandboxNetwork;
  /** Whether its writes must reach the disk when it ends. */
  durable: boolean;
}

type Entry = [source: string, target: string, type: string, options: string];

/** A user namespace may add these flags but not drop them, so read-only mounts name them all. */
const READ_ONLY = "ro,nosuid,nodev,noexec";
const READ_ONLY_IN_PROC = ["sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "asound"];
const HIDDEN_IN_PROC = ["kcore", "keys", "timer_list"];

const ROOT = `outer${SANDBOX_ROOT}`;

function fstabOf(entries: Entry[]): string {
  const escape = (field: string): string =>
    field.replace(/[ \t\n\r\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return entries.map((entry) => `${entry.map(escape).join(" ")}\n`).join("");
}

/** Overlays name their folders by short relative links, as their options cannot hold every path. */
function overlayEntries(store: Store, { folder, recipe, durable }: Layout): Entry[] {
  const layers = recipe.layers.map((layer, index) => {
    symlinkSync(store.path(layer), `${folder}/l${index}`);
    return `l${index}`;
  });
  const options = [
    "nodev,index=off,metacopy=off",
    store.host.isMachineRoot ? "redirect_dir=on" : "userxattr",
    // Otherwise unmounting waits until the whole host file system is flushed.
    ...(durable ? [] : ["volatile"]),
  ].join();
  return recipe.overlays.map(({ target, hostFolder }, index) => {
    makeFolders(`${folder}/upper/${index}`);
    mkdirSync(`${folder}/w${index}`);
    // A folder in the top layer hides a link beneath it, which would lead the mount astray.
    makeFolders(join(folder, "upper/0", target));
    if (hostFolder) symlinkSync(hostFolder, `${folder}/h${index}`);
    const lower = [...layers.map((layer) => `${layer}/${index}`), ...(hostFolder ? [`h${index}`] : [])];
    const folders = `lowerdir=${lower.join(":")},upperdir=upper/${index},workdir=w${index}`;
    return ["overlay", join(ROOT, target), "overlay", `${folders},${options}`];
  });
}

function withHostFlags(source: string, options: string): string {
  const mounts = readHostMounts().filter((mount) => isWithin(source, mount.path));
  const nearest = mounts.sort((a, b) => a.path.length - b.path.length).at(-1);
  return [options, ...["noexec", "ro"].filter((flag) => nearest?.options.includes(flag))].join();
}

function outerEntries(host: Host, { outer }: Layout): Entry[] {
  const bind = host.isMachineRoot ? "bind" : "rbind";
  return [
    [outer.path, "outer", "none", `bind,${READ_ONLY}`],
    ...outer.systemFolders.map((path): Entry => [path, `outer${path}`, "none", `${bind},ro,nosuid,nodev`]),
  ];
}

function kernelEntries({ folder, network }: Layout): Entry[] {
  for (const name of ["dev", "proc", "sys"]) makeFolders(`${folder}/upper/0/${name}`);
  if (!network.holder) mkdirSync(`${folder}/sysfs`);
  const inProc = (names: string[]): string[] =>
    names.filter((name) => existsSync(`/proc/${name}`)).map((name) => `${ROOT}/proc/${name}`);
  const device = (name: string, at: string): Entry => [`/dev/${name}`, at, "none", "bind,ro,nosuid,noexec"];
  const readOnly = (source: string, target: string): Entry => [source, target, "none", `bind,${READ_ONLY}`];
  return [
    readOnly("outer/dev", `${ROOT}/dev`),
    ...DEVICES.map((name) => device(name, `${ROOT}/dev/${name}`)),
    ["devpts", `${ROOT}/dev/pts`, "devpts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620"],
    ["shm", `${ROOT}/dev/shm`, "tmpfs", "nosuid,nodev,mode=1777"],
    readOnly("outer/sys", `${ROOT}/sys`),
    ...(existsSync(CPU_FOLDER) ? [readOnly(CPU_FOLDER, ROOT + CPU_FOLDER)] : []),
    ["proc", `${ROOT}/proc`, "proc", "nosuid,nodev,noexec"],
    ...inProc(READ_ONLY_IN_PROC).map((path) => readOnly(path, path)),
    ...inProc(HIDDEN_IN_PROC).map((path) => device("null", path)),
    // Only there to bring the loopback device up. It stays outside the outer root, and so goes with the host's mounts.
    ...(network.holder ? [] : [["sysfs", "sysfs", "sysfs", "nosuid,nodev,noexec"] as Entry]),
  ];
}

/** The spec's mounts wait in the outer root until their targets have been resolved inside the sandbox. */
function stagedEntries({ mounts }: Layout): Entry[] {
  if (mounts.length === 0) return [];
  return [
    ["staged", "outer/staged", "tmpfs", "mode=700,size=1m"],
    ...mounts.map(({ source, readOnly }, index): Entry => {
      if (!existsSync(source)) throw mountMissing(source);
      const path = realpathSync(source);
      const options = withHostFlags(path, `X-mount.mkdir,bind,nosuid,nodev${readOnly ? ",ro" : ""}`);
      return [path, `outer/staged/${index}`, "none", options];
    }),
  ];
}

function writeNetworkFiles({ folder, network }: Layout): void {
  const files = {
    hosts: `127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.1.1 ${hostname()}\n${network.hosts}`,
    hostname: `${hostname()}\n`,
    "resolv.conf": network.resolvConf,
  };
  makeFolders(`${folder}/upper/0/etc`);
  for (const [name, content] of Object.entries(files))
    writeWithMode(`${folder}/upper/0/etc/${name}`, content);
}

/** Fills the sandbox's folder, and lists all of its mounts in the file `fstab` there. */
export function writeLayout(store: Store, layout: Layout): void {
  mkdirSync(`${layout.folder}/outer`);
  const entries = [
    ...outerEntries(store.host, layout),
    ...overlayEntries(store, layout),
    ...kernelEntries(layout),
    ...stagedEntries(layout),
  ];
  writeNetworkFiles(layout);
  writeFileSync(`${layout.folder}/fstab`, fstabOf(entries));
}
