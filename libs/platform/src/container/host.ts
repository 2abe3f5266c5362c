import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Services } from "@benchgate/registry";

/** `BENCHGATE_HOME`, else a folder in the user's cache. A variable that is empty counts as unset. */
function defaultHome(env: Services["env"]): string {
  const set = (name: string): string | undefined => (env[name] === "" ? undefined : env[name]);
  const cache = join(set("HOME") ?? homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
  return set("BENCHGATE_HOME") ?? join(set("XDG_CACHE_HOME") ?? cache, "benchgate");
}

/** Where an instance works. */
export interface Host {
  home: string;
  cwd: string;
  env: Services["env"];
}

/** Fills in the defaults as they are now. */
export function hostOf(options: Partial<Host>): Host {
  const cwd = resolve(options.cwd ?? ".");
  const env = { ...(options.env ?? process.env) };
  return { home: resolve(cwd, options.home ?? defaultHome(env)), cwd, env };
}
