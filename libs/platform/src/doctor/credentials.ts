import type { Config } from "@benchgate/config";
import { paidAgentsOf } from "@benchgate/gate";
import type { Gateway, ModelNeeds, Registry, Services } from "@benchgate/registry";
import { chooseAgent } from "@benchgate/runner";
import type { Diagnosis } from "@benchgate/task";
import { needsOf } from "@benchgate/trial";

const OAUTH_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN";

/** One diagnosis for each agent that a gate would run, and for any other whose key is set. No value is shown. */
export async function diagnoseCredentials(
  config: Config,
  registry: Registry,
  gateway: Gateway,
  env: Services["env"],
): Promise<Diagnosis[]> {
  const inGate = await Promise.all(paidAgentsOf(config).map((text) => chooseAgent(text, config, registry)));
  const diagnoses: Diagnosis[] = [];
  for (const { name } of registry.list("agents")) {
    const gated = inGate.find(({ agent }) => agent === name);
    const needs = gated?.needs ?? (await usualNeedsOf(name, registry, config));
    if (!needs) continue;
    const diagnosis = describeCredential(needs, gateway, env);
    if (diagnosis) diagnoses.push({ subject: name, ...diagnosis });
    else if (gated) {
      const [status, effect] = config.gate.agents
        ? (["error", "Gates end in an error"] as const)
        : (["warning", "Gates skip it, and do not measure difficulty,"] as const);
      const message = `It has no key. ${effect} until you export ${needs.credentials.join(" or ")}.`;
      diagnoses.push({ subject: name, status, message });
    }
  }
  if (env[OAUTH_TOKEN]?.trim()) {
    const message = `While it is exported, it overrides an interactive login of Claude Code, and a stale token gives 401. If you meant the login, run: unset ${OAUTH_TOKEN}`;
    diagnoses.push({ subject: OAUTH_TOKEN, status: "warning", message });
  }
  return diagnoses;
}

/** An agent's credentials rarely depend on its model, so any name will do where it has no default. */
async function usualNeedsOf(
  name: string,
  registry: Registry,
  config: Config,
): Promise<ModelNeeds | undefined> {
  const agent = await registry.get("agents", name, config.options.agents[name]);
  try {
    return needsOf(agent, agent.defaultModel ?? "any");
  } catch {
    return undefined;
  }
}

function describeCredential(
  needs: ModelNeeds,
  gateway: Gateway,
  env: Services["env"],
): Omit<Diagnosis, "subject"> | null {
  const credential = gateway.credential(needs);
  if (!credential) return null;
  const { variable, value, baseUrl } = credential;
  const uses = `It uses ${variable}, at ${new URL(baseUrl).host}.`;
  if (/\s|^["']|["']$/.test(value))
    return { status: "error", message: `${uses} The value holds spaces or quotes. Export the key alone.` };
  if (variable === "ANTHROPIC_API_KEY" && value.startsWith("sk-ant-oat")) {
    const message = `${uses} That value is an OAuth token. Export it as ${OAUTH_TOKEN}, and unset ${variable}.`;
    return { status: "error", message };
  }
  const losers = needs.credentials.filter((other) => other !== variable && env[other]?.trim());
  if (losers.length === 0) return { status: "ok", message: uses };
  const message = `${uses} That wins over ${losers.join(" and ")}, also set. To change that, run: unset ${variable}`;
  return { status: "warning", message };
}
