import { homedir } from "node:os";
import { resolvePath } from "@benchgate/task";

/** As in Harbor, a job file's paths may start with `~`. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}

/** The absolute form of a `path` of a job's data sets or tasks. */
export function localTaskPath(cwd: string, path: string): string {
  return resolvePath(cwd, expandHome(path), "The task path");
}
