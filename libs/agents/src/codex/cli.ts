import { CLI_HOME, CLI_REQUEST_TIMEOUT_MS, type AgentCli, type CliContext } from "@benchgate/kit";
import { usageError, type McpServer } from "@benchgate/task";
import { stringify } from "smol-toml";
import { readEvent, readSession } from "./events.js";
import type { CodexOptions } from "./options.js";

const VERSION = "0.177.3";
const PACKAGE = "@openai/codex";
const INTEGRITY: Record<string, string> = {
  [`${PACKAGE}@${VERSION}-linux-x64`]:
    "sha512-l6avzBA53njl5CfebGNa2PN/sYb7QrNMgb598P9SRgpGmemNGVrt3IeW8Ov4ZCsZdMzkoZvl897mBzR+RjzRmg==",
  [`${PACKAGE}@${VERSION}-linux-arm64`]:
    "sha512-UKpOueFYuSQzb9g004tLHgrGbTTBSQ9NVU5AOLxI+urQkaXayKKrEUj5SJtnmdmm8ADSboSICNIT3EUplwoXPA==",
};

/** Each build is static, and so runs with any C library. */
const TARGETS = { x64: "x86_64-unknown-linux-musl", arm64: "aarch64-unknown-linux-musl" };

export function codexCli(options: CodexOptions): AgentCli {
  const { version = VERSION } = options;
  return {
    name: "codex",
    api: "openai",
    credentials: ["OPENAI_API_KEY"],
    version,
    package: ({ arch }) => ({
      name: PACKAGE,
      version: `${version}-linux-${arch}`,
      integrity: INTEGRITY[`${PACKAGE}@${version}-linux-${arch}`],
      program: `vendor/${TARGETS[arch]}/bin/codex`,
    }),
    skillsFolder: "skills",
    files: (context) => ({ "config.toml": stringify(configFor(context, options)) }),
    invoke: ({ access, instruction }) => ({
      args: [
        ...["exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check"],
        // These outrank the task's own `.codex/config.toml`. Codex starts with a login shell's variables, and one
        // for each command would reset the image's PATH.
        `--model=${access.model}`,
        "--config=model_provider=benchgate",
        "--config=allow_login_shell=false",
        "-",
      ],
      env: { CODEX_HOME: CLI_HOME, BENCHGATE_MODEL_KEY: access.key },
      stdin: instruction,
    }),
    readEvent,
    sessions: { folder: "sessions", read: readSession },
  };
}

function configFor({ url, online, mcpServers }: CliContext, options: CodexOptions): object {
  return {
    model_reasoning_effort: options.reasoning_effort,
    model_reasoning_summary: options.reasoning_summary,
    web_search: online ? options.web_search : "disabled",
    model_providers: {
      // The name makes Codex treat it as OpenAI's own API.
      benchgate: {
        name: "OpenAI",
        base_url: `${url}/v1`,
        env_key: "BENCHGATE_MODEL_KEY",
        wire_api: "responses",
        stream_idle_timeout_ms: CLI_REQUEST_TIMEOUT_MS,
      },
    },
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
    features: {
      // These two fetch catalogues from the web.
      apps: false,
      plugins: false,
      // A model that cannot be reached would look like an agent that ran out of time.
      unbounded_connection_retries: false,
      multi_agent_v2: { expose_spawn_agent_model_overrides: false },
    },
    mcp_servers: Object.fromEntries(mcpServers.map((server) => [server.name, mcpEntry(server)])),
  };
}

/** Without `required`, the model's first turn may begin before the server's tools are known. */
function mcpEntry({ name, transport, command, args, url, headers }: McpServer): object {
  if (transport === "sse") {
    const message = `codex cannot use the MCP server ${name}, whose transport is sse. Serve it as streamable-http, or use another agent.`;
    throw usageError("unsupported", message);
  }
  return { required: true, ...(transport === "stdio" ? { command, args } : { url, http_headers: headers }) };
}
