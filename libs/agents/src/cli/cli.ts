import type { ModelAccess, ModelApi, Fields } from "@benchgate/registry";
import type { McpServer, Variables } from "@benchgate/task";
import type { Steps } from "./steps.js";

/** Where a CLI keeps its configuration in the sandbox. Not under `/tmp`, where Codex refuses to. */
export const CLI_HOME = "/benchgate/agent";

export const ENFORCED_SETTINGS = "/benchgate/settings/settings.json";

/** For a CLI's own limits on a request, which must outlast the gateway's waits. */
export const REQUEST_TIMEOUT_MS = 1_800_000;

export interface Platform {
  arch: "x64" | "arm64";
  musl: boolean;
}

/** An npm package that holds a CLI. */
export interface Build {
  name: string;
  version: string;
  /** Relative to the package. */
  program: string;
}

/** What a CLI is told of one trial. */
export interface Assignment {
  instruction: string;
  access: ModelAccess;
  /** The API's root, as the sandbox reaches it. */
  url: string;
  online: boolean;
  mcpServers: readonly McpServer[];
}

export interface Invocation {
  args: readonly string[];
  env: Variables;
  stdin: string;
}

/** Why a CLI says that it stopped early. */
export interface Stop {
  reason: string;
  /** It could not get a reply, as opposed to running out of turns or of context. */
  blamesModel: boolean;
}

/** What sets one CLI apart from the others. */
export interface Cli {
  /** The agent's. */
  name: string;
  api: ModelApi;
  defaultModel?: string;
  credentials: readonly string[];
  backgroundModels: readonly string[];
  /** Names that the CLI takes for another model, whose score would then be filed under the wrong one. */
  substitutes?: ReadonlyMap<string, string>;

  version: string;
  build(platform: Platform): Build;
  /** By `name@version`. */
  integrity: Readonly<Record<string, string>>;
  runsOnNode: boolean;
  needsBash: boolean;

  /** From here on, paths are relative to `CLI_HOME`. */
  skillsFolder: string;
  files(assignment: Assignment): Record<string, string>;
  /** Settings that outrank the task's own. It goes to `ENFORCED_SETTINGS`, which only root may change. */
  enforced?(assignment: Assignment): object;
  invoke(assignment: Assignment): Invocation;
  /** Takes one line of the CLI's output. */
  readEvent(event: Fields, steps: Steps): Stop | null;
  /** For a CLI whose output leaves out its subagents: the files that have them, and how to read one. */
  sessions?: { folder: string; read(records: AsyncIterable<Fields>, steps: Steps): Promise<void> };
}
