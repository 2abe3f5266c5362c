import type { Instruction } from "@benchgate/task";
import type { Refuse } from "./literal.js";

/** Before this, `RUN --mount` can reach the host's files (CVE-2024-1753, CVE-2024-9407, CVE-2024-9675). */
const PODMAN_MOUNTS_SAFELY = "5.2.5";

/** A build is only slower without such a mount. */
export function isEmptyCache([name, value = ""]: Instruction["flags"][number]): boolean {
  return name === "mount" && /(^|,)type=cache(,|$)/.test(value) && !/(^|,)from=/i.test(value);
}

/** `podman` is its version, or null for Docker. */
export function withSafeMounts(instruction: Instruction, podman: string | null, refuse: Refuse): Instruction {
  if (podman === null || podman.localeCompare(PODMAN_MOUNTS_SAFELY, "en", { numeric: true }) >= 0)
    return instruction;
  const flags = instruction.flags.filter((flag) => !isEmptyCache(flag));
  if (!flags.some(([name]) => name === "mount")) return { ...instruction, flags };
  const fix = `Use COPY, or Podman ${PODMAN_MOUNTS_SAFELY} or later.`;
  throw refuse(`on Podman ${podman}, RUN --mount can reach the host's files`, fix);
}
