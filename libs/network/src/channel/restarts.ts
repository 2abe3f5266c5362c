import type { NetworkPhase } from "@benchgate/registry";

/** Lets a command that kills every process finish first. */
const DELAY_MS = 100;
/** How many restarts the timer may make in one phase. */
const MAX_AUTOMATIC = 20;

/** Starts a forwarder again on its ports. Resolves to whether it runs, and rejects if its sandbox is gone. */
export type Restart = () => Promise<boolean>;

/** Root in a sandbox can kill its forwarder. That must cost the agent no more than the connections open then. */
export class Restarts {
  /** The phases in which a forwarder was found ended in a sandbox that lived on. */
  readonly lostIn = new Set<NetworkPhase>();
  private readonly due = new Map<Restart, NetworkPhase>();
  private phase: NetworkPhase = "baseline";
  /** 0 outside the agent's and the verifier's time, when forwarders end with their sandboxes. */
  private automaticLeft = 0;
  private timer: NodeJS.Timeout | undefined;
  private working = Promise.resolve();

  enter(phase: NetworkPhase): void {
    this.phase = phase;
    this.automaticLeft = phase === "baseline" ? 0 : MAX_AUTOMATIC;
    this.schedule();
  }

  add(restart: Restart): void {
    this.due.set(restart, this.phase);
    this.schedule();
  }

  /** Restarts what has ended, and nothing more until the next phase. */
  finish(): Promise<void> {
    this.stop();
    return this.restartDue();
  }

  stop(): void {
    this.automaticLeft = 0;
    clearTimeout(this.timer);
  }

  private schedule(): void {
    clearTimeout(this.timer);
    if (this.due.size === 0 || this.automaticLeft === 0) return;
    this.automaticLeft -= 1;
    this.timer = setTimeout(() => void this.restartDue(), DELAY_MS);
  }

  private restartDue(): Promise<void> {
    return (this.working = this.working.then(async () => {
      for (const [restart, phase] of [...this.due]) {
        this.due.delete(restart);
        const runs = await restart().catch(() => null);
        if (runs !== null) this.lostIn.add(phase);
        if (runs === false) this.due.set(restart, phase);
      }
    }));
  }
}
