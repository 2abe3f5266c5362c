export type Env = Readonly<Record<string, string | undefined>>;

/** What the Action needs of the process that GitHub's runner started. Users' text is made harmless there. */
export interface ActionHost {
  env: Env;
  /** Aborts when the job is cancelled. */
  signal: AbortSignal;
  /** Takes whole lines. */
  log: (text: string) => void;
  warn: (message: string) => void;
  error: (message: string) => void;
  setOutput: (name: string, value: string) => void;
}
