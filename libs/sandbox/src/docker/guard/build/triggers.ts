import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { ifExists, writeJsonAtomic } from "@benchgate/task";
import { z } from "zod";
import { readTar } from "../../../shared/index.js";
import { type Engine, type Call } from "../../engine/engine.js";
import { Refusal } from "../../engine/errors.js";

const TASK = "export an image";
const triggersSchema = z.array(z.string());
const objectSchema = z.record(z.string(), z.unknown());

/** An image's `ONBUILD` steps. Podman runs them but shows them only in an export, so the answer is kept. */
export async function podmanTriggers(
  engine: Engine,
  home: string,
  id: string,
  signal: AbortSignal,
): Promise<string[]> {
  const digest = id.replace("sha256:", "");
  const file = join(home, "docker", "triggers", `${digest}.json`);
  const kept = await ifExists(readFile(file, "utf8"));
  if (kept) return triggersSchema.parse(JSON.parse(kept));

  const readSettings = async ({ get, tracked }: Call): Promise<unknown> => {
    const reply = await get(`/images/${digest}/get`);
    for await (const [{ name }, body] of readTar(tracked<Buffer>(reply))) {
      if (name.endsWith(".json") && name !== "manifest.json")
        return json(body).finally(() => reply.destroy());
    }
    throw new Refusal(TASK, "the export holds no settings");
  };
  const settings = await engine.call(TASK, readSettings, { signal });
  const triggers = fieldsOf(settings, "config")
    .flatMap((config) => fieldsOf(config, "onbuild"))
    .flatMap((steps) => triggersSchema.safeParse(steps).data ?? []);
  await mkdir(dirname(file), { recursive: true });
  await writeJsonAtomic(file, triggers);
  return triggers;
}

/** Go reads a field's name in any case. */
function fieldsOf(value: unknown, name: string): unknown[] {
  const fields = Object.entries(objectSchema.safeParse(value).data ?? {});
  return fields.filter(([key]) => key.toLowerCase() === name).map(([, field]) => field);
}
