import { readProc } from "./host.js";

type ReadSetting = (name: string) => string | null;

const readSetting: ReadSetting = (name) => readProc(`sys/${name.replaceAll(".", "/")}`).trim();

/** Settings that keep users from making namespaces: the name, the value that does, who sets it, and the cure. */
const BARRIERS = [
  ["kernel.apparmor_restrict_unprivileged_userns", "1", "AppArmor", "0"],
  ["kernel.unprivileged_userns_clone", "0", "The kernel", "1"],
  ["user.max_user_namespaces", "0", "The kernel", "15000"],
] as const;

/** The likely cause of what the host's programs printed when a sandbox did not start, and the fix. */
export function diagnose(output: string, home: string, isRoot: boolean, setting = readSetting): string {
  const [firstLine] = output.trim().split("\n");
  return `${causeOf(output, home, isRoot, setting)}${firstLine ? ` (${firstLine})` : ""}`;
}

function causeOf(output: string, home: string, isRoot: boolean, setting: ReadSetting): string {
  if (/unrecognized option|invalid option|too old/.test(output)) {
    return "This machine's programs are too old. It needs util-linux 2.37 and coreutils 8.31, or use -e docker.";
  }
  const barrier = isRoot ? undefined : BARRIERS.find(([name, value]) => setting(name) === value);
  if (barrier && /unshare|permi/i.test(output)) {
    const [name, , who, cure] = barrier;
    return `${who} forbids user namespaces. Allow them with "sudo sysctl ${name}=${cure}", or use -e docker.`;
  }
  if (/^unshare:/m.test(output)) {
    return "This process may not make namespaces, as is usual inside a container. Run it outside, or use -e docker.";
  }
  if (/wrong fs type|overlay/.test(output)) {
    return (
      `An overlay cannot keep its files in ${home}. Set BENCHGATE_HOME to a folder on ext4, XFS or Btrfs ` +
      "(not NFS, eCryptfs or another overlay), on Linux 5.11 or later, or use -e docker."
    );
  }
  return "The kernel refused to set up the sandbox. Use -e docker.";
}
