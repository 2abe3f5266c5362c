import { createReadStream, createWriteStream } from "node:fs";
import { readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Services } from "@benchgate/registry";

/** A shorter value is a placeholder, and replacing it would damage ordinary text. */
const SHORTEST_SECRET = 8;

/** Harbor's rule goes by the name alone. `TOKENS` may name a count or a list of keys, so there the value decides. */
export function isSecret(name: string, value = ""): boolean {
  if (/KEY|SECRET|TOKEN(?!S)|PASSWORD|CREDENTIAL|AUTH/i.test(name)) return true;
  return /TOKENS/i.test(name) && value.length >= SHORTEST_SECRET && !/^[\d\s_.,]+$/.test(value);
}

/**
 * Replaces the values of secret variables with `redacted:NAME`. After a backslash, that reads as the
 * escape `\r`, so JSON stays valid wherever a secret stood.
 */
export class Redactor {
  /** Each spelling of a secret and what replaces it, longest first. */
  readonly #spellings: [string, string][];

  /** Of `names`, only those that sound secret count. All of `surely` do. */
  constructor(env: Services["env"], names: readonly string[], surely: readonly string[] = []) {
    this.#spellings = [...names.filter((name) => isSecret(name, env[name])), ...surely]
      .flatMap((name) => {
        const value = env[name]?.trim() ?? "";
        const spellings = value.length < SHORTEST_SECRET ? [] : [value, JSON.stringify(value).slice(1, -1)];
        return [...new Set(spellings)].map((spelling): [string, string] => [spelling, `redacted:${name}`]);
      })
      .sort(([a], [b]) => b.length - a.length);
  }

  /** A copy of plain data. */
  data<T>(value: T): T {
    if (this.#spellings.length === 0) return value;
    const revive = (_key: string, item: unknown): unknown =>
      typeof item === "string" ? replaceAll(item, this.#spellings) : item;
    return JSON.parse(JSON.stringify(value), revive) as T;
  }

  /** Rewrites the files under a folder that hold a secret, in flat memory. */
  async folder(dir: string): Promise<void> {
    if (this.#spellings.length === 0) return;
    for (const entry of await readdir(dir, { recursive: true, withFileTypes: true })) {
      if (entry.isFile()) await this.#file(join(entry.parentPath, entry.name));
    }
  }

  async #file(path: string): Promise<void> {
    // Latin-1 maps bytes to characters one to one, so binary files pass unharmed.
    const spellings = this.#spellings.map(([secret, mark]): [string, string] => [
      Buffer.from(secret).toString("latin1"),
      mark,
    ]);
    const overlap = Math.max(...spellings.map(([secret]) => secret.length)) - 1;
    const chunks = (): AsyncIterable<string> => createReadStream(path, "latin1");

    let carried = "";
    let found = false;
    for await (const chunk of chunks()) {
      const text = carried + chunk;
      found = spellings.some(([secret]) => text.includes(secret));
      if (found) break;
      carried = text.slice(-overlap);
    }
    if (!found) return;

    async function* redacted(): AsyncGenerator<string> {
      let held = "";
      for await (const chunk of chunks()) {
        const text = replaceAll(held + chunk, spellings);
        held = text.slice(-overlap);
        yield text.slice(0, text.length - held.length);
      }
      yield held;
    }
    const draft = join(path, "..", ".redacting");
    await rm(draft, { recursive: true, force: true });
    await pipeline(redacted, createWriteStream(draft, "latin1"));
    await rename(draft, path);
  }
}

function replaceAll(text: string, spellings: readonly [string, string][]): string {
  return spellings.reduce((result, [secret, mark]) => result.replaceAll(secret, () => mark), text);
}
