import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { codeOf, digestFile, messageOf, SCHEMA_VERSION, sha256 } from "@benchgate/task";
import { readArchive, writeArchive, type Members } from "./archive.js";
import { damaged, reading, type Store } from "./store.js";

/** A folder of the store whose objects are named by their SHA-256, and checked against it when read. */
export class Blobs {
  constructor(
    private readonly store: Store,
    private readonly folder: string,
    /** Whether an object is likely to be there already, so that it pays to ask first. */
    private readonly reused = false,
  ) {}

  async putJson(document: object): Promise<string> {
    const content = JSON.stringify({ schemaVersion: SCHEMA_VERSION, ...document });
    return this.#put(sha256(content), content);
  }

  async getJson<T>(digest: string): Promise<T> {
    const content = await reading(this.store, text(await this.#get(digest)));
    this.#check(digest, sha256(content));
    return JSON.parse(content) as T;
  }

  putArchive(members: Members, scratchDir: string, { times = false } = {}): Promise<string> {
    return withDraft(scratchDir, async (file) => {
      await writeArchive(file, members, times);
      return this.#put(await digestFile(file), { file });
    });
  }

  /** `folderFor` is asked for the folder only once the archive is known to be whole. */
  unpack(
    digest: string,
    scratchDir: string,
    folderFor: () => Promise<string> | string,
    { links = true } = {},
  ): Promise<void> {
    return withDraft(scratchDir, async (file) => {
      await reading(this.store, pipeline(await this.#get(digest), createWriteStream(file)));
      this.#check(digest, await digestFile(file));
      await readArchive(file, await folderFor(), { links }).catch((error: unknown) => {
        if (codeOf(error) === "ENOSPC") throw error;
        throw damaged(this.store, this.#keyOf(digest), `cannot be unpacked (${messageOf(error)})`);
      });
    });
  }

  async #put(digest: string, content: string | { file: string }): Promise<string> {
    const key = this.#keyOf(digest);
    if (!(this.reused && (await this.store.has(key)))) await this.store.put(key, content);
    return digest;
  }

  async #get(digest: string): Promise<Readable> {
    const stream = await this.store.get(this.#keyOf(digest));
    if (!stream) throw damaged(this.store, this.#keyOf(digest), "is missing");
    return stream;
  }

  #check(digest: string, found: string): void {
    if (found !== digest) throw damaged(this.store, this.#keyOf(digest), "does not match its digest");
  }

  #keyOf(digest: string): string {
    if (!/^[\da-f]{64}$/.test(digest)) throw damaged(this.store, JSON.stringify(digest), "is no digest");
    return `${this.folder}/${digest}`;
  }
}

async function withDraft<T>(scratchDir: string, work: (file: string) => Promise<T>): Promise<T> {
  const file = join(scratchDir, `${randomUUID()}.tar.gz`);
  try {
    return await work(file);
  } finally {
    await rm(file, { force: true });
  }
}
