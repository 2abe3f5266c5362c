import { appendFile, mkdir } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { NetworkPhase } from "@benchgate/registry";
import { type Note, messageOf } from "@benchgate/task";
import type { Target } from "./policy.js";

export type Outcome = "allowed" | "refused" | "failed";

/** For each phase and outcome, so that a flood of one hides no other. */
export const MAX_LINES = 200;
const MAX_NAMED = 5;

/** Lists each target once for each phase and outcome. Paths and queries, which may hold secrets, stay out. */
export class ProxyLog {
  private readonly seen = new Map<string, Set<string>>();
  private readonly hosts = { refused: new Set<string>(), failed: new Set<string>() };
  private writing = Promise.resolve();
  private unwritten: string | null = null;

  constructor(private readonly file: string) {}

  /** A DNS look-up has the port 0, which is not written. */
  add(phase: NetworkPhase, outcome: Outcome, { host, port }: Target, reason = ""): void {
    const group = `${phase} ${outcome}`;
    const target = `${host.includes(":") ? `[${host}]` : host}${port === 0 ? "" : `:${port}`}`;
    const seen = this.seen.get(group) ?? new Set();
    if (seen.has(target) || seen.size > MAX_LINES) return;
    this.seen.set(group, seen.add(target));
    if (outcome !== "allowed") this.hosts[outcome].add(`${host} (${phase})`);
    const what = seen.size > MAX_LINES ? "more, which are not listed" : `${target} ${reason}`;
    this.write(`${new Date().toISOString()} ${group} ${what}`.trimEnd());
  }

  /** As `host:port`, or `host` for a look-up. */
  targets(phase: NetworkPhase, outcome: Outcome): string[] {
    return [...(this.seen.get(`${phase} ${outcome}`) ?? [])];
  }

  async close(): Promise<Note[]> {
    await this.writing;
    const where = this.unwritten
      ? `Its log could not be written: ${this.unwritten}`
      : `${basename(this.file)} says why.`;
    const note = (kind: string, verb: string, hosts: Set<string>): Note[] =>
      hosts.size === 0 ? [] : [{ kind, message: `The egress proxy ${verb} ${listed([...hosts])}. ${where}` }];
    return [
      ...note("network-refused", "refused", this.hosts.refused),
      ...note("network-failed", "could not reach", this.hosts.failed),
    ];
  }

  private write(line: string): void {
    this.writing = this.writing
      .then(async () => {
        await mkdir(dirname(this.file), { recursive: true });
        await appendFile(this.file, `${line}\n`);
      })
      .catch((error: unknown) => {
        this.unwritten = messageOf(error);
      });
  }
}

function listed(hosts: string[]): string {
  return hosts.slice(0, MAX_NAMED).join(", ") + (hosts.length > MAX_NAMED ? " and others" : "");
}
