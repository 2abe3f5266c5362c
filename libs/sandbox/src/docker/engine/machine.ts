import type { Machine } from "@benchgate/registry";
import { z } from "zod";
import type { Engine } from "./engine.js";

const infoSchema = z.object({ NCPU: z.number(), MemTotal: z.number(), DockerRootDir: z.string() });

/** The engine's machine, which under Docker Desktop is smaller than the host. */
export async function machineOf(engine: Engine): Promise<Machine> {
  const { NCPU, MemTotal, DockerRootDir } = await engine.call("describe its machine", ({ getJson }) =>
    getJson("/info", infoSchema),
  );
  const folders = "socketPath" in engine.endpoint ? [DockerRootDir] : [];
  return { cpus: NCPU, memoryMb: Math.floor(MemTotal / 2 ** 20), folders };
}
