import {
  CLI_ENFORCED_SETTINGS,
  CLI_HOME,
  CLI_REQUEST_TIMEOUT_MS,
  type AgentCli,
  type CliContext,
} from "@benchgate/kit";
import type { McpServer, Variables } from "@benchgate/task";
import { readEvent } from "./events.js";
import type { ClaudeCodeOptions } from "./options.js";

const VERSION = "2.1.358";
const PACKAGE = "@anthropic-ai/claude-code-linux";
const INTEGRITY: Record<string, string> = {
  [`${PACKAGE}-x64@${VERSION}`]:
    "sha512-hJzq7K+oWwLZAe6VlpCAvk2WE3ZQKybzSveBE3a+9VD5ICQHkoc+J5wu1aiabJuTafMImHES9i9CQYI6LfF1KA==",
  [`${PACKAGE}-x64-musl@${VERSION}`]:
    "sha512-4tCEWyxuCRkLzTjMtkGpLcbHZPBKBbZ0Wv/EgXGQEln1CGYOmo1Vv6lJ50dzXUAMryX0qF7YQp/BMDDna7eqxA==",
  [`${PACKAGE}-arm64@${VERSION}`]:
    "sha512-Ygp6cwBQruDgABJMGuNqU9vzBke06TY2XnS6TWr+7LgQfiKSBwqrrTFmKCICdVQRZIw1+Z8OToxAMqvUq+caEg==",
  [`${PACKAGE}-arm64-musl@${VERSION}`]:
    "sha512-5Pep2fW9+VIUCm02ZZGPMealGtbLFRvCQQFboxEml0q3SxGb4UXFzBtRb5LKW27aqBVRjmW40K/06P6ADmOGdA==",
};

const CREDENTIALS = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];

/** All get the trial's model, as under Harbor with an endpoint of one's own, so that the score is one model's. */
const MODEL_VARIABLES = [
  ...["FABLE", "OPUS", "SONNET", "HAIKU"].map((tier) => `ANTHROPIC_DEFAULT_${tier}_MODEL`),
  "ANTHROPIC_SMALL_FAST_MODEL",
  "CLAUDE_CODE_SUBAGENT_MODEL",
];

/** With these, a task could send the CLI's calls elsewhere. */
const OTHER_ROUTES = [
  ...["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "GATEWAY", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"].map(
    (provider) => `CLAUDE_CODE_USE_${provider}`,
  ),
  "ANTHROPIC_UNIX_SOCKET",
  "ANTHROPIC_CUSTOM_HEADERS",
];

export function claudeCodeCli(options: ClaudeCodeOptions): AgentCli {
  const { version = VERSION } = options;
  return {
    name: "claude-code",
    api: "anthropic",
    defaultModel: "claude-opus-4-6",
    credentials: CREDENTIALS,
    version,
    package({ arch, musl }) {
      const name = `${PACKAGE}-${arch}${musl ? "-musl" : ""}`;
      return { name, version, integrity: INTEGRITY[`${name}@${version}`], program: "claude" };
    },
    needsBash: true,
    skillsFolder: "skills",
    files: ({ mcpServers }) => ({
      "mcp.json": JSON.stringify({
        mcpServers: Object.fromEntries(mcpServers.map((server) => [server.name, mcpEntry(server)])),
      }),
    }),
    enforced: (context) => ({ env: variablesFor(context) }),
    invoke: (context) => ({
      args: argumentsFor(context, options),
      env: { ...variablesFor(context), ...credentialsFor(context) },
      // `client_composed` keeps a leading `/` from being read as a command, and `@path` as a file to attach.
      stdin: `${JSON.stringify({
        type: "user",
        client_composed: true,
        message: { role: "user", content: context.instruction },
      })}\n`,
    }),
    readEvent,
  };
}

function mcpEntry({ transport, command, args, url, headers }: McpServer): object {
  if (transport === "stdio") return { type: "stdio", command, args };
  return { type: transport === "sse" ? "sse" : "http", url, headers };
}

function argumentsFor({ access, online }: CliContext, options: ClaudeCodeOptions): string[] {
  const values = {
    "input-format": "stream-json",
    "output-format": "stream-json",
    "permission-mode": "bypassPermissions",
    "mcp-config": `${CLI_HOME}/mcp.json`,
    settings: CLI_ENFORCED_SETTINGS,
    model: access.model,
    "max-turns": options.max_turns,
    effort: options.reasoning_effort,
    "append-system-prompt": options.append_system_prompt,
    allowedTools: options.allowed_tools,
    disallowedTools: [options.disallowed_tools, !online && "WebSearch,WebFetch"].filter(Boolean).join(),
  };
  const flags = Object.entries(values).flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : []));
  return ["--print", "--verbose", ...flags];
}

function credentialsFor({ access }: CliContext): Variables {
  return {
    // One that the task sets for its own use would otherwise win.
    ...Object.fromEntries([...CREDENTIALS, "ANTHROPIC_AUTH_TOKEN"].map((name) => [name, ""])),
    [access.credential]: access.key,
  };
}

function variablesFor({ access, url }: CliContext): Variables {
  return {
    ANTHROPIC_BASE_URL: url,
    // The CLI then takes no provider, address or key from a repository's settings.
    CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: "1",
    ...Object.fromEntries(OTHER_ROUTES.map((name) => [name, ""])),
    API_TIMEOUT_MS: String(CLI_REQUEST_TIMEOUT_MS),
    CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: String(CLI_REQUEST_TIMEOUT_MS),
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: String(CLI_REQUEST_TIMEOUT_MS),
    ...Object.fromEntries(MODEL_VARIABLES.map((name) => [name, access.model])),
    CLAUDE_CODE_NO_MODEL_FALLBACK: "1",
    CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP: "1",
    CLAUDE_CONFIG_DIR: CLI_HOME,
    // Without it, root may not skip the permission prompts.
    IS_SANDBOX: "1",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    // The CLI waits for its background commands and then kills them, so no server would reach the verifier.
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
    CLAUDE_CODE_FORWARD_SUBAGENT_TEXT: "1",
  };
}
