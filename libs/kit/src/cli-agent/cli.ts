import type { ModelAccess, ModelApi } from "@benchgate/registry";
import type { McpServer, Variables } from "@benchgate/task";
import type { JsonObject } from "../json/values.js";
import type { TrajectoryWriter } from "./trajectory.js";

/** Where a CLI keeps its configuration in the sandbox. Not under `/tmp`, where Codex refuses to. */
export const CLI_HOME = "/benchgate/agent";

/** Where `AgentCli.enforced` is written, as JSON. Only root may change it. */
export const CLI_ENFORCED_SETTINGS = "/benchgate/settings/settings.json";

/** For a CLI's own limits on a request, which must outlast the gateway's waits. */
export const CLI_REQUEST_TIMEOUT_MS = 1_800_000;

/** The sandbox's kind of Linux. */
export interface CliPlatform {
  arch: "x64" | "arm64";
  musl: boolean;
}

/** An npm package that holds a whole CLI. Its dependencies are not fetched, and no script runs. */
export interface CliPackage {
  name: string;
  version: string;
  /** The registry's `dist.integrity`. Without it, the download is not checked. */
  integrity?: string | undefined;
  /** The file to run, relative to the package. */
  program: string;
}

/** What a CLI is told of one trial. */
export interface CliContext {
  instruction: string;
  access: ModelAccess;
  /** The API's root as the sandbox reaches it, with no `/v1`. */
  url: string;
  /** False if the CLI's web tools should be turned off. */
  online: boolean;
  /** With their headers filled in. */
  mcpServers: readonly McpServer[];
}

/** Why a CLI says that it stopped early. */
export interface CliStop {
  reason: string;
  /** It could not get a reply, as opposed to running out of turns or of context. */
  blamesModel: boolean;
}

/** Describes a CLI that comes as an npm package and prints its events as lines of JSON. */
export interface AgentCli {
  /** The agent's name. The CLI's output is kept in `agent/NAME.txt`. */
  name: string;
  version: string;

  api: ModelApi;
  defaultModel?: string;
  /** The host's variables that may hold the key. The first that is set wins. */
  credentials: readonly string[];
  /** Further models that it calls on its own, such as for summaries. */
  backgroundModels?: readonly string[];
  /** Names that the CLI takes for another model. They are refused, or a score would be filed under the wrong one. */
  substitutes?: ReadonlyMap<string, string> | undefined;

  package(platform: CliPlatform): CliPackage;
  /** The program is JavaScript, and runs on the host's Node, which is lent to the sandbox. */
  runsOnNode?: boolean;
  /** An image without bash then ends the trial as an error, not with a score. */
  needsBash?: boolean;

  /** Where it looks for skills, relative to `CLI_HOME`. The task's are copied there. */
  skillsFolder: string;
  /** Its configuration files, by their path relative to `CLI_HOME`. */
  files?(context: CliContext): Record<string, string>;
  /** Settings that outrank the task's own. They go to `CLI_ENFORCED_SETTINGS`. */
  enforced?(context: CliContext): object;
  invoke(context: CliContext): { args: readonly string[]; env: Variables; stdin: string };
  /** Takes each line of stdout that is a JSON object. */
  readEvent(event: JsonObject, trajectory: TrajectoryWriter): CliStop | null;
  /** For a CLI whose output leaves out its subagents. */
  sessions?: {
    /** Where it writes them as `.jsonl` files, relative to `CLI_HOME`. */
    folder: string;
    /** Takes the lines of one file, after the CLI has ended. */
    read(records: AsyncIterable<JsonObject>, trajectory: TrajectoryWriter): Promise<void>;
  };
}
