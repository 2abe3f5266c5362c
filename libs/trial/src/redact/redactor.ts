import { createReadStream, createWriteStream } from "node:fs";
import { chmod, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Services } from "@benchgate/registry";
import { secretsOf } from "@benchgate/task";
import { CONTEXT, spellingsOf, type Spelling } from "./spellings.js";

/**
 * Replaces the secrets of variables with `redacted:NAME`. After a backslash, that reads as the
 * escape `\r`, so JSON stays valid wherever a secret stood.
 */
export class Redactor {
  /** Longest first. */
  readonly #spellings: Spelling[];

  /** Of `names`, the secret rule picks what counts. All of `surely` do. */
  constructor(env: Services["env"], names: readonly string[], surely: readonly string[] = []) {
    this.#spellings = [...new Set([...names, ...surely])]
      .flatMap((name) => {
        const value = env[name]?.trim() ?? "";
        const secrets = surely.includes(name) && value !== "" ? [value] : secretsOf(name, value);
        // A secret such as `Bearer …` has a part that may be printed alone.
        return [...new Set([...secrets, ...secretsOf("", value)])].flatMap((secret) =>
          spellingsOf(secret, value, `redacted:${name}`),
        );
      })
      .sort((a, b) => b.text.length - a.text.length);
  }

  /** A copy of plain data. */
  data<T>(value: T): T {
    if (this.#spellings.length === 0) return value;
    const revive = (_key: string, item: unknown): unknown =>
      typeof item === "string" ? replaceIn(item, 0, item.length, this.#spellings).text : item;
    return JSON.parse(JSON.stringify(value), revive) as T;
  }

  /** Rewrites the files under a folder that hold a secret, and renames those named after one, in flat memory. It follows no link. */
  async folder(dir: string): Promise<void> {
    if (this.#spellings.length === 0) return;
    for (const entry of await readdir(dir, { withFileTypes: true })) {
      const path = join(dir, entry.name);
      if (entry.isDirectory()) await this.folder(path);
      else if (entry.isFile() && (await this.#holdsSecret(path))) await this.#rewrite(path);
      const name = this.data(entry.name);
      // A longer name may not fit, and only its start is then kept.
      if (name !== entry.name)
        await rename(path, await freePath(dir, name.replaceAll(":", "-").slice(0, 60)));
    }
  }

  async #holdsSecret(path: string): Promise<boolean> {
    for await (const { changed } of this.#pieces(path)) if (changed) return true;
    return false;
  }

  async #rewrite(path: string): Promise<void> {
    const { mode, atime, mtime } = await stat(path);
    const draft = join(path, "..", ".redacting");
    await rm(draft, { recursive: true, force: true });
    await pipeline(
      this.#pieces(path),
      async function* (pieces) {
        for await (const { text } of pieces) yield text;
      },
      createWriteStream(draft, "latin1"),
    );
    await chmod(draft, mode);
    await utimes(draft, atime, mtime);
    await rename(draft, path);
  }

  async *#pieces(path: string): AsyncGenerator<Piece> {
    // Latin-1 maps bytes to characters one to one, so binary files pass unharmed.
    const spellings = this.#spellings.map((each) => ({
      ...each,
      text: Buffer.from(each.text).toString("latin1"),
    }));
    const ahead = Math.max(...spellings.map(({ text }) => text.length)) + CONTEXT;
    let [text, from] = ["", 0];
    for await (const chunk of createReadStream(path, "latin1") as AsyncIterable<string>) {
      text += chunk;
      const piece = replaceIn(text, from, Math.max(from, text.length - ahead), spellings);
      yield piece;
      from = Math.min(piece.end, CONTEXT);
      text = text.slice(piece.end - from);
    }
    yield replaceIn(text, from, text.length, spellings);
  }
}

async function freePath(dir: string, name: string): Promise<string> {
  const taken = new Set(await readdir(dir));
  let free = name;
  for (let count = 2; taken.has(free); count++) free = `${count}-${name}`;
  return join(dir, free);
}

interface Piece {
  text: string;
  /** Where in the source it ends. */
  end: number;
  changed: boolean;
}

/** The source from `from` to `to`, or to the end of a secret that starts before `to`. The rest is context. */
function replaceIn(source: string, from: number, to: number, spellings: readonly Spelling[]): Piece {
  const found: [number, Spelling][] = [];
  for (const spelling of spellings) {
    const { text, counts } = spelling;
    for (let at = source.indexOf(text, from); at >= 0 && at < to; at = source.indexOf(text, at + 1)) {
      const end = at + text.length;
      if (counts(source.slice(Math.max(0, at - CONTEXT), at), source.slice(end, end + CONTEXT)))
        found.push([at, spelling]);
    }
  }
  let [text, done] = ["", from];
  for (const [at, spelling] of found.sort(([a], [b]) => a - b)) {
    if (at < done) continue;
    text += source.slice(done, at) + spelling.mark;
    done = at + spelling.text.length;
  }
  const end = Math.max(done, to);
  return { text: text + source.slice(done, end), end, changed: found.length > 0 };
}
