import type { Services } from "@benchgate/registry";
import type { AgentChoice, Manifest, JobRequest } from "@benchgate/store";
import { fillStandIns, isSecret, maskSecrets } from "@benchgate/task";

/** Stops a job whose plugins' options or MCP servers need a secret that is not set. */
export function requireStandIns({ agents, config }: JobRequest, sandbox: string, env: Services["env"]): void {
  const { options } = config;
  const ofAgents = agents.map(({ agent, settings, adjustments }) => [
    settings?.options ?? options.agents[agent],
    adjustments?.mcpServers?.map(({ url, args }) => [url, args]),
  ]);
  fillStandIns([ofAgents, options.sandboxes[sandbox], options.verifiers[config.verifier]], env);
}

/** The agent's entry with the secrets in its MCP servers' addresses and arguments, for trials in this process. */
export function withServerSecrets(choice: AgentChoice, env: Services["env"]): AgentChoice {
  const { adjustments } = choice;
  if (!adjustments?.mcpServers) return choice;
  const mcpServers = adjustments.mcpServers.map((server) => ({
    ...server,
    ...fillStandIns({ url: server.url, args: server.args }, env),
  }));
  return { ...choice, adjustments: { ...adjustments, mcpServers } };
}

/**
 * The request, with the stored one's spelling of each value that is the same. Release 0.1.0 took other values
 * for secrets, so it stored some as they are that are templates now, and the reverse.
 */
export function spelledAsStored(request: JobRequest, earlier: Manifest, env: Services["env"]): JobRequest {
  const isSame = (key: string, stored: string, given: string): boolean => {
    const hidden = /^\$\{(\w+)\}$/.exec(stored)?.[1];
    if (hidden !== undefined) return earlier.outside.variables[hidden] === "secret" && !given.includes("${");
    const filled = given.replace(/\$\{(\w+)\}/g, (whole, name: string) => env[name] ?? whole);
    return isSecret(key, stored) && maskSecrets(stored, key) === maskSecrets(filled, key);
  };
  const visit = (key: string, stored: unknown, given: unknown): unknown => {
    if (typeof stored === "string" && typeof given === "string")
      return isSame(key, stored, given) ? stored : given;
    if (!stored || !given || typeof stored !== "object" || typeof given !== "object") return given;
    const inner = (name: string, value: unknown): unknown => visit(name, Reflect.get(stored, name), value);
    if (Array.isArray(given)) return given.map((value, index) => inner(String(index), value));
    return Object.fromEntries(Object.entries(given).map(([name, value]) => [name, inner(name, value)]));
  };
  return visit("", earlier.request, request) as JobRequest;
}
