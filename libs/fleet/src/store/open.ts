import { randomUUID } from "node:crypto";
import type { Services } from "@benchgate/registry";
import { withPeers } from "../peers.js";
import { FolderStore } from "./folder.js";
import type { Store } from "./store.js";

/** Rejects unless the store can be written, listed and deleted from. */
export async function openStore(location: string, env: Services["env"]): Promise<Store> {
  const store = location.startsWith("s3://")
    ? new (await withPeers("s3", import("./s3.js"))).S3Store(location, env)
    : new FolderStore(location);
  const probe = `probes/${randomUUID()}`;
  try {
    // A listing comes first, since some servers make a mistyped bucket when it is written to.
    await store.list("probes");
    await store.put(probe, "");
    await store.remove(probe);
    return store;
  } catch (error) {
    store.close();
    throw error;
  }
}
