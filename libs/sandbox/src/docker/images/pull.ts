import { Readable } from "node:stream";
import type { ImageRequest } from "@benchgate/registry";
import { type BenchgateError, infrastructureError, taskError } from "@benchgate/task";
import { RUN_LABEL } from "../../shared/index.js";
import type { Env } from "../engine/config.js";
import type { Call, Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
import { credentialsFor } from "./credentials.js";
import { progressEvents } from "./progress.js";

const MAP_IT = "If it is in no registry, say how to get it under `images:` in benchgate.yaml.";

const RATE_LIMITED = /toomanyrequests|too many requests|rate limit|\b(status ?code|status|HTTP):? 429\b/i;
/** The page that comes with such a status may hold any words. */
const SERVER_FAULT = /\b(status ?code|status|HTTP):? 5\d\d\b/i;
const BAD_LOGIN = /incorrect username|invalid username|token has expired/i;
/** Registries do not tell a stranger whether a repository is private or absent. */
const MISSING =
  /manifest unknown|name unknown|not found|does not exist|access denied|denied:|: denied|unauthorized|no matching manifest|no image found in|invalid reference/i;
const NO_ROUTE = /dial tcp|proxyconnect|i\/o timeout|x509:/i;

export function imageMissing(name: string, why: string): BenchgateError {
  const message = `There is no image ${name}: ${why}. Mend the name, or run \`docker login\` if it is private.`;
  return taskError("image-missing", `${message} ${MAP_IT}`);
}

export async function pull(
  engine: Engine,
  env: Env,
  { name, platform }: { name: string; platform?: string },
  { signal, onLog }: ImageRequest,
): Promise<void> {
  const task = `pull ${name}`;
  const authconfig = await credentialsFor(name, env);
  onLog?.(`Pulling ${name}\n`);
  const send = async ({ abortSignal, tracked }: Call): Promise<void> => {
    const reply = await engine.docker.pull(name, { authconfig, abortSignal, ...(platform && { platform }) });
    for await (const { id, status, progress } of progressEvents(task, tracked(reply)))
      if (status && !progress) onLog?.(`${id ? `${id}: ` : ""}${status}\n`);
  };
  await engine.call(task, send, { signal }).catch((error: unknown) => {
    throw error instanceof Refusal && error.kind !== "disk-full" ? pullFailure(name, error) : error;
  });
}

/** Makes an image of a tar's files. With a run, it is temporary. */
export async function importImage(
  engine: Engine,
  name: string,
  tar: Readable,
  run?: { runId: string; signal: AbortSignal },
): Promise<void> {
  const task = "import an image";
  const label = run && { changes: `LABEL ${RUN_LABEL}=${run.runId}` };
  const send = async ({ abortSignal, tracked }: Call): Promise<void> => {
    const options = { repo: name, ...label, abortSignal };
    const reply = await engine.docker.importImage(Readable.from(tracked(tar)), options);
    await Readable.from(progressEvents(task, tracked(reply))).toArray();
  };
  await engine.call(task, send, { signal: run?.signal });
}

/** `name` is the image's, or says what it was needed for. */
export function pullFailure(name: string, { said, status }: Refusal): BenchgateError {
  const ours = (fix: string): BenchgateError =>
    infrastructureError("pull-failed", `Cannot pull the image ${name}: ${said}. ${fix}`);
  if (status === 429 || RATE_LIMITED.test(said))
    return ours("Wait, or run `docker login` for a higher limit.");
  if (BAD_LOGIN.test(said)) return ours("Run `docker login` again.");
  if (!NO_ROUTE.test(said) && !SERVER_FAULT.test(said) && (status === 404 || MISSING.test(said)))
    return imageMissing(name, said);
  return ours(`Check that the engine reaches the registry. ${MAP_IT}`);
}
