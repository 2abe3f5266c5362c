import { type ContainerSettings, cannotGuard } from "@benchgate/task";
import type Docker from "dockerode";

type Request = Docker.ContainerCreateOptions;
/** dockerode's types leave `ExtraHosts` open. */
type NetworkSettings = Omit<Docker.HostConfig, "ExtraHosts"> & { ExtraHosts?: string[] };

/** Offline, a member has no raw sockets, with which it could hand packets to the host on the bridge. */
export function requestFor(settings: ContainerSettings, offline: boolean): Request {
  const { restart, capAdd = [], capDrop = [], devices, ulimits } = settings;
  const [policy = "", retries] = restart?.split(":") ?? [];
  const keepsRaw =
    !offline ||
    settings.privileged ||
    [...capAdd, ...capDrop].some((name) => /^(all|(cap_)?net_raw)$/i.test(name));
  return {
    User: settings.user,
    Hostname: settings.hostname,
    Tty: settings.tty,
    ...(settings.stdinOpen && { OpenStdin: true }),
    HostConfig: {
      RestartPolicy: policy ? { Name: policy, MaximumRetryCount: Number(retries ?? 0) } : undefined,
      Init: settings.init,
      ReadonlyRootfs: settings.readOnly,
      ShmSize: settings.shmBytes,
      PidsLimit: settings.pidsLimit,
      Tmpfs: settings.tmpfs,
      CapAdd: capAdd,
      CapDrop: keepsRaw ? capDrop : [...capDrop, "NET_RAW"],
      Privileged: settings.privileged,
      SecurityOpt: settings.securityOptions?.map((option) =>
        option.includes("=") ? option : option.replace(":", "="),
      ),
      Devices: devices?.map((device) => {
        const [PathOnHost, PathInContainer = PathOnHost] = device
          .split(":")
          .filter((part) => part.startsWith("/"));
        return { PathOnHost, PathInContainer, CgroupPermissions: /:([rwm]+)$/.exec(device)?.[1] ?? "rwm" };
      }),
      Sysctls: settings.sysctls,
      Ulimits:
        ulimits &&
        Object.entries(ulimits).map(([Name, { soft, hard }]) => ({ Name, Soft: soft, Hard: hard })),
      ExtraHosts: settings.extraHosts?.slice(),
      Dns: offline ? undefined : settings.dns?.slice(),
      GroupAdd: settings.groups?.slice(),
    },
  };
}

/** The settings that belong to a network namespace, and the others. */
export function splitNetwork({ Hostname, HostConfig, ...rest }: Request): [Request, Request] {
  const settings: NetworkSettings = HostConfig ?? {};
  const { ExtraHosts, Dns, Sysctls, ...host } = settings;
  const sysctls = (ofNetwork: boolean): Record<string, string> =>
    Object.fromEntries(
      Object.entries(Sysctls ?? {}).filter(([name]) => name.startsWith("net.") === ofNetwork),
    );
  return [
    { Hostname, HostConfig: { ExtraHosts, Dns, Sysctls: sysctls(true) } },
    { ...rest, HostConfig: { ...host, Sysctls: sysctls(false) } },
  ];
}

/** Refuses a member that could change the guard's rules, or send packets past them. */
export function checkGuardable(name: string, { privileged, capAdd = [] }: ContainerSettings): void {
  const strong = capAdd.find((each) => /^(all|(cap_)?(net_admin|net_raw|sys_admin|sys_module))$/i.test(each));
  if (!privileged && strong === undefined) return;
  const why = privileged ? "is privileged" : `adds the capability ${String(strong)}`;
  throw cannotGuard(`the service ${name} ${why}`, "Remove that from the Compose file.");
}
