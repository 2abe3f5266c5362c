import { join } from "node:path";
import { usageError } from "@benchgate/task";
import { UUID } from "../protocol.js";

/** The files that a detached gate shares with the processes that follow it. */
export interface GateFolder {
  path: string;
  /** Held while the gate's process lives. */
  lock: string;
  /** One `LogLine` a line. The process that creates it is the one that runs the gate. */
  log: string;
  /** Appears, with the reason, when the gate is to stop. */
  stop: string;
  /** What the process prints, which is only of use if it crashes. */
  output: string;
}

export function gateFolder(home: string, id: string): GateFolder {
  const path = join(home, "remote", checkedId(id));
  return {
    path,
    lock: join(path, "lock"),
    log: join(path, "events.jsonl"),
    stop: join(path, "stop.json"),
    output: join(path, "output.log"),
  };
}

export function checkedId(id: string): string {
  if (UUID.test(id)) return id;
  throw usageError("bad-argument", `${JSON.stringify(id)} is not the id of a gate.`);
}
