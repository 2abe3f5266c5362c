import type { EventListener } from "@benchgate/task";

/** How a caller stops a call, and hears of its progress. The signal's reason is always one of our errors. */
export interface CallControl {
  signal: AbortSignal;
  onEvent: EventListener;
}
