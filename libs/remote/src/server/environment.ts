import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Services } from "@benchgate/registry";
import { parse as parseEnvironment } from "dotenv";

export const ENVIRONMENT_FILE = "/etc/environment";

const USUAL_IN_HOME = [".local/bin", "bin", ".nix-profile/bin"];
const USUAL_PLACES = [
  ...["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"],
  ...["/snap/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin"],
];

export { parseEnvironment };

export type Variables = Services["env"];

/** Nothing in the file is expanded or run. One that we may not read gives nothing, as it would to the login. */
export async function readEnvironmentFile(): Promise<Variables> {
  return parseEnvironment(await readFile(ENVIRONMENT_FILE, "utf8").catch(() => ""));
}

/** The login's variables over the file's, with the usual install places at the end of the PATH. */
export function completeEnvironment(login: Variables, file: Variables): Variables {
  const set = Object.entries(login).filter(([, value]) => value !== "");
  const places = [
    ...[login.PATH, file.PATH].flatMap((path) => path?.split(":") ?? []),
    ...USUAL_IN_HOME.map((folder) => join(login.HOME ?? homedir(), folder)),
    ...USUAL_PLACES,
  ];
  const PATH = [...new Set(places.filter((place) => place.startsWith("/")))].join(":");
  return { ...file, ...Object.fromEntries(set), PATH };
}
