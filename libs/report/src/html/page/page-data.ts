import type { Phase } from "@benchgate/task";

// What the page is given. Every figure is worked out before, so that the page only filters and draws.

export type Tone = "good" | "bad" | "warn" | "plain";
export type Status = "full" | "partial" | "zero" | "error" | "skipped";

export interface Badge {
  tone: Tone;
  label: string;
}

export interface Message extends Badge {
  /** A rule, or the kind of an error, a mark or a warning. */
  name?: string;
  text: string;
}

export interface PageData {
  title: string;
  verdict: Badge | null;
  facts: string[];
  messages: Message[];
  figures: { label: string; value: string; note: string }[];
  /** The ends of every axis of rewards: 0 and 1, unless a mean lies beyond. */
  scale: [number, number];
  agents: AgentRow[];
  heat: HeatRow[];
  trials: TrialRow[];
  judged: JudgedTask[];
  parity: ParityRow[] | null;
  comparison: JobComparison | null;
}

export interface AgentRow {
  label: string;
  agent: string;
  model: string | null;
  mean: number | null;
  interval: [number, number] | null;
  scored: number;
  total: number;
  remarks: string[];
  /** Null if no model was called, or a price is unknown. */
  usdPerTrial: number | null;
  cost: string;
}

/** One agent's attempts at one task. */
export interface Cell {
  mean: number | null;
  scored: number;
  errors: number;
  total: number;
}

export interface HeatRow {
  task: string;
  verdict: Badge | null;
  /** The rules that the task breaks. */
  rules: string[];
  /** `trials` are places in `PageData.trials`. */
  cells: (Cell & { agent: string; trials: number[] })[];
}

export interface TrialRow {
  name: string;
  task: string;
  agent: string;
  attempt: number;
  status: Status;
  reward: number | null;
  tests: string;
  cached: boolean;
  ms: number;
  tokens: string;
  cost: string;
  phases: [phase: Phase, startMs: number, ms: number][];
  facts: [string, string][];
  messages: Message[];
  /** Of a multi-step task. */
  steps: { name: string; status: Status; reward: number | null; facts: string; messages: Message[] }[];
  /** Null where the report's budget ran out. */
  evidence: Evidence | null;
}

export interface Evidence {
  failedTests: string[];
  logs: { name: string; text: string }[];
  trajectories: { title: string; steps: Step[] }[];
  omissions: string[];
}

export interface Step {
  number: number;
  source: string;
  model: string | null;
  parts: { kind: "message" | "reasoning" | "call" | "result"; title: string; text: string }[];
}

export interface JudgedTask {
  task: string;
  verdict: Badge;
  change: string;
  messages: Message[];
  audit: {
    facts: [string, string][];
    probes: { name: string; outcome: Badge; reward: number | null; separateReward: number | null }[];
    mutants: { total: number; killed: number; survivors: string[]; notApplicable: string | null };
  } | null;
}

export interface ParityRow {
  instance: string;
  submission: string | null;
  outcome: Badge;
  ours: string;
  upstream: string;
  messages: Message[];
  differing: number;
  /** The first of them. */
  differences: [test: string, ours: string, upstream: string][];
}

export type Change = "worse" | "better" | "unmatched" | "same";

export interface JobComparison {
  /** The name of the job given with `--compare`. */
  other: string;
  /** Each pair of agents, over the tasks that both have scored. */
  pairs: { agent: string; tasks: number; before: number | null; after: number | null }[];
  rows: { task: string; agent: string; before: Cell | null; after: Cell | null; change: Change }[];
}
