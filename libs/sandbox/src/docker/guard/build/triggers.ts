import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { ifExists, writeJsonAtomic } from "@benchgate/task";
import { extract } from "tar-stream";
import { z } from "zod";
import { type Engine, get } from "../../engine/engine.js";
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

  const settings = await engine.call(
    TASK,
    async ({ abortSignal, moving }) => {
      const reply = await get(engine.docker, {
        path: `/images/${digest}/get`,
        statusCodes: { 200: true },
        abortSignal,
      });
      const entries = extract();
      pipeline(Readable.from(moving(reply)), entries).catch(() => undefined);
      for await (const entry of entries) {
        if (entry.header.name.endsWith(".json") && entry.header.name !== "manifest.json") {
          return json(entry).finally(() => reply.destroy());
        }
        entry.resume();
      }
      throw new Refusal(TASK, "the export holds no settings");
    },
    { signal },
  );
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
