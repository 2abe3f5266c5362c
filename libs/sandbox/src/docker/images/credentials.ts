import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { z } from "zod";
import { type Env, readDockerConfig } from "../engine/config.js";

export type Credentials = { serveraddress: string } & (
  { username: string; password: string } | { identitytoken: string }
);

/** The key under which `docker login` files Docker Hub. */
const HUB = "https://index.docker.io/v1/";
const HELPER_TIMEOUT_MS = 30_000;
const helperSchema = z.object({ Username: z.string(), Secret: z.string() });

/** The host and port in an image's name. Null for Docker Hub. */
export function registryOf(image: string): string | null {
  const [first = "", ...path] = image.split("/");
  const named = path.length > 0 && /[.:A-Z]|^localhost$/.test(first) && !/^(index\.)?docker\.io$/.test(first);
  return named ? first : null;
}

/** What `docker login` stored for the registry of an image. */
export async function credentialsFor(image: string, env: Env): Promise<Credentials | undefined> {
  const serveraddress = registryOf(image) ?? HUB;
  const { auths, credHelpers, credsStore } = await readDockerConfig(env);
  const entryOf = <T>(entries: Record<string, T> | null | undefined): T | undefined =>
    Object.entries(entries ?? {}).find(([key]) => hostOf(key) === hostOf(serveraddress))?.[1];

  const helper = entryOf(credHelpers) ?? credsStore;
  const stored = helper ? await askHelper(helper, serveraddress, env) : undefined;
  if (stored) return stored;
  const { auth, identitytoken } = entryOf(auths) ?? {};
  if (identitytoken) return { serveraddress, identitytoken };
  if (!auth) return undefined;
  const [username = "", ...password] = Buffer.from(auth, "base64").toString().split(":");
  return { serveraddress, username, password: password.join(":") };
}

function hostOf(key: string): string {
  return key.replace(/^https?:\/\//, "").replace(/\/.*/, "");
}

/** A helper that is missing, or knows no login, must not stop the pull of a public image. */
async function askHelper(helper: string, serveraddress: string, env: Env): Promise<Credentials | undefined> {
  try {
    const run = promisify(execFile)(`docker-credential-${helper}`, ["get"], {
      env: { ...env },
      timeout: HELPER_TIMEOUT_MS,
    });
    run.child.stdin?.on("error", () => undefined).end(serveraddress);
    const { Username, Secret } = helperSchema.parse(JSON.parse((await run).stdout));
    if (Username === "<token>") return { serveraddress, identitytoken: Secret };
    return Secret ? { serveraddress, username: Username, password: Secret } : undefined;
  } catch {
    return undefined;
  }
}
