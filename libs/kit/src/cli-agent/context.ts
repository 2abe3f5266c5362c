import type { AgentContext } from "@benchgate/registry";
import { resolveHeaders } from "@benchgate/task";
import type { CliContext } from "./cli.js";

export function cliContextOf(context: AgentContext): CliContext {
  const { task, access, online } = context;
  if (!access?.sandboxUrl) throw new Error("A CLI agent was given no way to its model.");
  const mcpServers = task.environment.mcpServers.map((server) => ({
    ...server,
    headers: resolveHeaders(server.headers, (variables) => context.resolveVariables(variables)),
  }));
  return { instruction: task.instruction, access, url: access.sandboxUrl, online, mcpServers };
}
