// The errors that more than one provider gives.
import {
  type BenchgateError,
  type NetworkPolicy,
  infrastructureError,
  taskError,
  usageError,
} from "@benchgate/task";

export function sandboxGone(why: string): BenchgateError {
  return infrastructureError("sandbox-gone", `The sandbox is gone: ${why}. Run again.`);
}

export function unknownUser(user: string): BenchgateError {
  const fix = "Add it in the Dockerfile, or name another.";
  return taskError("unknown-user", `The image has no user or group "${user}". ${fix}`);
}

export function mountMissing(source: string): BenchgateError {
  return infrastructureError("mount-missing", `Cannot mount ${source}: it does not exist.`);
}

export function rootFolderUnsupported(provider: string, path: string): BenchgateError {
  const fix = "Give the image a `build` or an `image` in benchgate.yaml, or use -e local.";
  return usageError("unsupported", `The ${provider} provider cannot use the root folder ${path}. ${fix}`);
}

/** The egress proxy enforces an allow-list, for a sandbox that has no network of its own. */
export function refuseAllowlist(provider: string, { mode }: NetworkPolicy): void {
  if (mode !== "allowlist") return;
  const message = `The ${provider} provider cannot enforce the network mode "allowlist". Use "public" or "no-network".`;
  throw taskError("unsupported", message);
}
