import {
  CLI_ENFORCED_SETTINGS,
  CLI_HOME,
  CLI_REQUEST_TIMEOUT_MS,
  type AgentCli,
  type CliContext,
} from "@benchgate/kit";
import type { McpServer } from "@benchgate/task";
import { readEvent, readSession } from "./events.js";
import type { GeminiCliOptions } from "./options.js";

const VERSION = "0.72.0";
const PACKAGE = "@google/gemini-cli";
const INTEGRITY: Record<string, string> = {
  [`${PACKAGE}@${VERSION}`]:
    "sha512-xPmxRGr5Aur4/Kru8qdLNYxpXgc68UcHeQiu4Kt96HqH+5SMU32ND66tZCtgTkYeCC2uKrGP6MzIepOk/yl5ww==",
};

/** For loop detection, summaries, compression, web tools and the built-in subagents. */
const BACKGROUND_MODELS = [
  "gemini-3-flash-preview",
  "gemini-3-pro-preview",
  "gemini-3.1-pro-preview",
  "gemini-3.5-flash-lite",
  "gemini-3.8-flash",
];

const SUBSTITUTES = new Map([
  ["gemini-3-pro-preview", "gemini-3.1-pro-preview"],
  ["gemini-3-flash", "gemini-3.8-flash"],
  ["gemini-3.5-flash", "gemini-3.8-flash"],
  ["gemini-3.1-flash-lite", "gemini-3.5-flash-lite"],
  ["auto", "gemini-3.1-pro-preview"],
  ["pro", "gemini-3.1-pro-preview"],
  ["flash", "gemini-3.8-flash"],
  ["flash-lite", "gemini-3.5-flash-lite"],
]);

const AUTH = "gemini-api-key";

export function gemini(options: GeminiCliOptions): AgentCli {
  const { version = VERSION } = options;
  return {
    name: "gemini-cli",
    api: "gemini",
    credentials: ["GEMINI_API_KEY"],
    backgroundModels: BACKGROUND_MODELS,
    substitutes: version === VERSION ? SUBSTITUTES : undefined,
    version,
    package: () => ({
      name: PACKAGE,
      version,
      integrity: INTEGRITY[`${PACKAGE}@${version}`],
      program: "bundle/gemini.js",
    }),
    runsOnNode: true,
    needsBash: true,
    skillsFolder: ".gemini/skills",
    files: (context) => ({
      ".gemini/settings.json": JSON.stringify(settingsFor(context, options)),
      ".gemini/commands/task.toml": 'prompt = ""\n',
    }),
    enforced: () => ({
      security: { auth: { selectedType: AUTH, enforcedType: AUTH, useExternal: false } },
      tools: { sandbox: false },
    }),
    invoke: ({ access, url, instruction }) => ({
      args: ["--yolo", "--output-format=stream-json", `--model=${access.model}`],
      env: {
        GEMINI_API_KEY: access.key,
        GOOGLE_GEMINI_BASE_URL: url,
        GEMINI_CLI_HOME: CLI_HOME,
        GEMINI_CLI_SYSTEM_SETTINGS_PATH: CLI_ENFORCED_SETTINGS,
        // A task's variables or its `.env` could otherwise send the calls elsewhere.
        GOOGLE_GENAI_USE_VERTEXAI: "false",
        GOOGLE_GENAI_API_VERSION: "",
        GEMINI_CLI_CUSTOM_HEADERS: "",
        GEMINI_SANDBOX: "false",
        GEMINI_API_HEADERS_TIMEOUT_MS: String(CLI_REQUEST_TIMEOUT_MS),
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        GEMINI_CLI_NO_RELAUNCH: "true",
      },
      // The CLI runs a leading `/` as a command and rewrites text that holds `@`, but not after a custom command.
      stdin: /^\/|@/.test(instruction) ? `/task\n\n${instruction}` : instruction,
    }),
    readEvent,
    sessions: { folder: ".gemini/tmp", read: readSession },
  };
}

function settingsFor({ access, online, mcpServers }: CliContext, options: GeminiCliOptions): object {
  const thinkingLevel = options.reasoning_effort?.toUpperCase();
  const effort = {
    match: { model: access.model },
    modelConfig: { generateContentConfig: { thinkingConfig: { thinkingLevel } } },
  };
  return {
    security: { auth: { selectedType: AUTH } },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    model: { maxSessionTurns: options.max_turns },
    modelConfigs: { customOverrides: thinkingLevel ? [effort] : [] },
    tools: { exclude: online ? [] : ["google_web_search", "web_fetch"] },
    mcpServers: Object.fromEntries(mcpServers.map((server) => [server.name, mcpEntry(server)])),
  };
}

function mcpEntry({ transport, command, args, url, headers }: McpServer): object {
  return transport === "stdio"
    ? { command, args }
    : { [transport === "sse" ? "url" : "httpUrl"]: url, headers };
}
