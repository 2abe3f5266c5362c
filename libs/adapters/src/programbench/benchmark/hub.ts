import { readFile, rename, rm } from "node:fs/promises";
import { posix } from "node:path";
import { download, downloadsFolder, tryParseJson } from "@benchgate/kit";
import type { Services } from "@benchgate/registry";
import { ifExists, infrastructureError, gitBlobId, sha256 } from "@benchgate/task";
import { z } from "zod";

const listingSchema = z.array(
  z.object({
    path: z.string(),
    oid: z.string().regex(/^[0-9a-f]{40}$/),
    lfs: z.object({ oid: z.string().regex(/^[0-9a-f]{64}$/) }).nullish(),
  }),
);
type Listing = z.infer<typeof listingSchema>;

/** A data set on the Hugging Face hub. Its files are cached by their hashes. */
export class Hub {
  private readonly endpoint: string;
  private readonly headers: Record<string, string>;
  private readonly listings = new Map<string, Listing>();

  constructor(
    private readonly services: Services,
    private readonly repo: string,
    private readonly revision: string,
  ) {
    const { HF_ENDPOINT, HF_TOKEN } = services.env;
    this.endpoint = (HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
    this.headers = HF_TOKEN ? { authorization: `Bearer ${HF_TOKEN}` } : {};
  }

  async file(path: string, signal: AbortSignal): Promise<string> {
    const folder = posix.dirname(path);
    const listing = this.listings.get(folder) ?? (await this.fetchListing(folder, signal));
    this.listings.set(folder, listing);
    const entry = listing.find((listed) => listed.path === path);
    if (!entry) {
      const message = `The data set ${this.repo} has no ${path} at ${this.revision}. Check hfRepo and hfRevision.`;
      throw infrastructureError("blob-missing", message);
    }
    const url = `${this.endpoint}/datasets/${this.repo}/resolve/${encodeURIComponent(this.revision)}/${path}`;
    const request = { url, name: posix.basename(path), headers: this.headers, signal };
    if (entry.lfs) return download(this.services, { ...request, integrity: `sha256:${entry.lfs.oid}` });

    // For a small file that Git holds itself, the hub gives only Git's hash.
    const file = await download(this.services, { ...request, name: `${entry.oid}-${request.name}` });
    if (gitBlobId(await readFile(file)) === entry.oid) return file;
    await rm(file, { force: true });
    const message = `${path} of ${this.repo} does not have the hash that the hub lists. Check any mirror or proxy on the way.`;
    throw infrastructureError("download-corrupt", message);
  }

  /** A revision such as `main` moves, so the last listing serves only while the hub gives no new one. */
  private async fetchListing(folder: string, signal: AbortSignal): Promise<Listing> {
    const url = `${this.endpoint}/api/datasets/${this.repo}/tree/${encodeURIComponent(this.revision)}/${folder}`;
    const name = `${sha256(url).slice(0, 16)}.json`;
    const lastFile = posix.join(downloadsFolder(this.services), "files", `listing-${name}`);
    const last = await readListing(lastFile);
    if (last && /^[0-9a-f]{40}$/.test(this.revision)) return last;
    try {
      const file = await download(this.services, { url, name, headers: this.headers, signal });
      await ifExists(rename(file, lastFile));
    } catch (error) {
      if (!last || signal.aborted) throw error;
    }
    const listing = await readListing(lastFile);
    if (listing) return listing;
    const message = `The hub's listing of ${folder} in ${this.repo} is not a list of files with hashes. Check HF_ENDPOINT.`;
    throw infrastructureError("download-failed", message);
  }
}

async function readListing(file: string): Promise<Listing | null> {
  const text = await ifExists(readFile(file, "utf8"));
  return listingSchema.safeParse(tryParseJson(text ?? "")).data ?? null;
}
