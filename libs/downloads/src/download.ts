import { basename, join } from "node:path";
import type { Services } from "@benchgate/registry";
import { downloadsFolder, fillOnce, shortHash } from "./cache.js";
import type { Download, RetryLimits } from "./transfer.js";

const RETRY_LIMITS: RetryLimits = { attempts: 5, firstPauseMs: 500, stallMs: 60_000 };

/**
 * Gives the path of the file in the cache, after fetching it if it is not there. A fetch is retried, resumed and
 * checked against `integrity`, and only one process makes it.
 */
export function download(services: Services, request: Download): Promise<string> {
  return downloadWith(services, request, RETRY_LIMITS);
}

export function downloadWith(services: Services, request: Download, limits: RetryLimits): Promise<string> {
  const { url, name, integrity, signal } = request;
  const path = join(downloadsFolder(services), "files", `${shortHash(integrity ?? url)}-${basename(name)}`);
  return fillOnce(services, path, signal, async (draft) => {
    const { Transfer } = await import("./transfer.js");
    await new Transfer(request, draft, limits).run(services.env);
  });
}
