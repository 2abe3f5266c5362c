import type { Config } from "@benchgate/config";
import type { Registry } from "@benchgate/registry";
import type { AgentChoice } from "@benchgate/store";
import { usageError } from "@benchgate/task";
import { needsOf, type AgentSettings } from "@benchgate/trial";

/**
 * Reads `name` or `name:model`, where a model's name may hold colons of its own. A wrong name, option or
 * model is refused here, before anything runs. `options` stand in place of the configuration's.
 */
export async function chooseAgent(
  text: string,
  config: Config,
  registry: Registry,
  options?: AgentSettings["options"],
): Promise<AgentChoice> {
  const [given = "", ...rest] = text.trim().split(":");
  const name = registry.canonicalName("agents", given);
  const agent = await registry.get("agents", name, options ?? config.options.agents[name]);
  const model = rest.length > 0 ? rest.join(":") : (agent.defaultModel ?? null);
  if (model === "" || (model === null && agent.needs)) {
    throw usageError(
      "model-missing",
      `The agent ${name} needs a model. Give one with -m, or as ${name}:MODEL.`,
    );
  }
  if (model !== null && agent.free)
    throw usageError("bad-argument", `${name} calls no model, so it takes none. Name the agent with -a.`);
  return { agent: name, model, needs: needsOf(agent, model) ?? null };
}
