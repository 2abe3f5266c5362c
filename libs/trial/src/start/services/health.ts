import { setTimeout as sleep } from "node:timers/promises";
import type { SideService } from "@benchgate/registry";
import { LONGEST_TIMER_MS, tailOf, type ServiceHealthcheck } from "@benchgate/task";

/** BusyBox's wget knows no `no_proxy`, and would ask the proxy for the service's own port. */
const DIRECT = { http_proxy: "", HTTP_PROXY: "", https_proxy: "", HTTPS_PROXY: "" };

/**
 * Runs a check by Docker's schedule, and gives null once it passes, or else why it counts as failed. Asking
 * sooner would be wrong: a database that is still setting itself up passes many checks.
 */
export async function awaitHealthy(
  service: Pick<SideService, "exec">,
  check: ServiceHealthcheck,
  signal: AbortSignal,
): Promise<string | null> {
  const { command, intervalSec = 30, timeoutSec = 30, startPeriodSec = 0, retries = 3 } = check;
  const { startIntervalSec = Math.min(intervalSec, 5) } = check;
  const graceEnds = performance.now() + startPeriodSec * 1000;
  for (let failures = 0; ;) {
    const waitSec = performance.now() < graceEnds ? startIntervalSec : intervalSec;
    await sleep(Math.min(waitSec * 1000, LONGEST_TIMER_MS), undefined, { signal });
    const starting = performance.now() < graceEnds;
    const result = await service.exec({ command, env: DIRECT, timeoutSec, signal });
    if (result.exitCode === 0) return null;
    if (starting || ++failures < retries) continue;
    const ending = result.timedOut ? `ran over ${timeoutSec} s` : `exited with ${String(result.exitCode)}`;
    const said = tailOf(result.stdout + result.stderr).trim();
    return `failed its health check ${failures} times in a row, which last ${ending}${said && ` (${said})`}`;
  }
}
