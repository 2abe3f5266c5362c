import { availableParallelism, totalmem } from "node:os";
import type { Machine } from "../interfaces/provider.js";

/** What this process may use: a container's limit counts, where there is one. */
export function machineResources(): Omit<Machine, "folders"> {
  const bytes = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return { cpus: availableParallelism(), memoryMb: Math.floor(bytes / 2 ** 20) };
}
