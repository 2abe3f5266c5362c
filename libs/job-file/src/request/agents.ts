import { isDeepStrictEqual } from "node:util";
import type { Config } from "@benchgate/config";
import type { Registry } from "@benchgate/registry";
import { chooseAgent } from "@benchgate/runner";
import { variantsOf, type AgentChoice } from "@benchgate/store";
import { usageError, type McpServer, type Variables } from "@benchgate/task";
import { SET_UP_SEC } from "@benchgate/trial";
import type { AgentEntry, JobFile } from "../job/schema.js";
import type { JobSecrets } from "./secrets.js";
import { hostsOf, whatIsSet } from "./adjustments.js";

const ENDPOINTS = ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OPENAI_BASE_URL"];

interface ReadEntry {
  choice: AgentChoice;
  /** The entry's settings that may change its score, in Harbor's keys. */
  keys: Record<string, unknown>;
  /** By variable: the credential that it is to use, its own or the host's. */
  credentials: Variables;
}

/** Reads the `agents` of one job file. */
export class AgentReader {
  constructor(
    private readonly config: Config,
    private readonly registry: Registry,
    private readonly secrets: JobSecrets,
    private readonly warn: (message: string) => void,
  ) {}

  /** The job's agents, and the credentials that their entries give in place of the host's. */
  async read(job: JobFile): Promise<{ agents: AgentChoice[]; credentials: Variables }> {
    const { secrets, warn } = this;
    const entries: ReadEntry[] = [];
    const credentials: Record<string, string> = {};
    const setUpFactor = job.agent_setup_timeout_multiplier ?? job.timeout_multiplier ?? 1;
    for (const [index, written] of job.agents.entries()) {
      const where = `agents.${index}`;
      const entry = await this.#readEntry(written, where, setUpFactor);
      for (const [variable, value] of Object.entries(entry.credentials)) {
        if ((credentials[variable] ??= value) !== value)
          throw usageError(
            "bad-config",
            `${where} and an earlier entry need different values of ${variable}. Run them as two jobs.`,
          );
      }
      const identity = ({ choice, keys }: ReadEntry): unknown => [choice.agent, choice.model, keys];
      if (entries.some((earlier) => isDeepStrictEqual(identity(earlier), identity(entry))))
        warn(`${where} repeats an earlier entry, and runs only once. For more attempts, set n_attempts.`);
      else entries.push(entry);
    }
    const variants = variantsOf(entries.map(({ choice, keys }) => ({ ...choice, keys })));
    return {
      agents: entries.map(({ choice }, index) => ({ ...choice, ...whatIsSet({ variant: variants[index] }) })),
      credentials: Object.fromEntries(
        Object.entries(credentials).filter(([name, value]) => value !== secrets.host[name]),
      ),
    };
  }

  async #readEntry(entry: AgentEntry, where: string, setUpFactor: number): Promise<ReadEntry> {
    const { config, registry, secrets } = this;
    const name = registry.canonicalName("agents", entry.name ?? "oracle");
    const written = await withoutDefaultNulls(name, entry.kwargs ?? {}, registry);
    const configured = config.options.agents[name];
    const merged = { ...configured, ...written };
    let { model_name: model } = entry;
    if (model && entry.name && (await registry.get("agents", name, merged)).free) {
      this.warn(`${where}.model_name has no effect: ${name} calls no model.`);
      model = null;
    }
    const choice = await chooseAgent(model ? `${name}:${model}` : name, config, registry, merged);
    const kwargs = secrets.hideIn(`${where}.kwargs`, written);
    const options = { ...secrets.hideIn(`options.agents.${name}`, configured, [name]), ...kwargs };

    const { env: given, credentials } = takeCredentials(entry.env ?? {}, choice, `${where}.env`, secrets);
    const env = secrets.hide(`${where}.env`, given);
    const mcpServers = entry.mcp_servers?.map(
      ({ transport, url, command, args, headers, ...rest }, place): McpServer => ({
        ...rest,
        transport: transport === "http" ? "streamable-http" : transport,
        command: command ?? null,
        ...secrets.hideIn(`${where}.mcp_servers.${place}`, { url: url ?? null, args }, [rest.name]),
        headers: secrets.hideHeaders(`${where}.mcp_servers.${place}.headers`, headers),
      }),
    );
    const keys = whatIsSet({
      ...entry,
      name: null,
      model_name: null,
      n_concurrent: null,
      concurrency_group: null,
      include_logs: null,
      exclude_logs: null,
      kwargs,
      env,
      mcp_servers: mcpServers,
    });
    const { n_concurrent: limit, concurrency_group: group, override_setup_timeout_sec: setUpSec } = entry;
    const settings = whatIsSet({
      options: Object.keys(kwargs).length > 0 ? options : null,
      env,
      setUpTimeoutSec: setUpSec || setUpFactor !== 1 ? (setUpSec ?? SET_UP_SEC) * setUpFactor : null,
      concurrency: limit ? { group: group ?? where, limit } : null,
    });
    const adjustments = whatIsSet({
      agentTimeoutSec: entry.override_timeout_sec,
      agentMaxSec: entry.max_timeout_sec,
      agentHosts: hostsOf(entry.extra_allowed_hosts),
      mcpServers,
      record: whatIsSet({ ...keys, kwargs: null, env: secrets.mask(entry.env) }),
    });
    return { choice: { ...choice, ...whatIsSet({ settings, adjustments }) }, keys, credentials };
  }
}

/** In Harbor, a null leaves an option at its default. It stays only for an agent to which it means something. */
async function withoutDefaultNulls(
  name: string,
  kwargs: Record<string, unknown>,
  registry: Registry,
): Promise<Record<string, unknown>> {
  const set = Object.fromEntries(Object.entries(kwargs).filter(([, value]) => value !== null));
  return registry.checkOptions("agents", name, kwargs).then(
    () => kwargs,
    () => set,
  );
}

/** Takes the model's key and endpoint out of an entry's variables: they go to the gateway, never into the sandbox. */
function takeCredentials(
  written: Variables,
  { needs }: AgentChoice,
  where: string,
  secrets: JobSecrets,
): { env: Variables; credentials: Variables } {
  const { host } = secrets;
  const env: Record<string, string> = {};
  const credentials = Object.fromEntries(
    (needs?.credentials ?? []).flatMap((name) => (host[name] ? [[name, host[name]]] : [])),
  );
  for (const [key, text] of Object.entries(written)) {
    const value = (): string => secrets.resolve(where, key, text);
    if (needs?.credentials.includes(key)) {
      if (value() !== "") credentials[key] = value();
    } else if (!needs || !ENDPOINTS.includes(key)) {
      env[key] = text;
    } else if (value() !== (host[key] ?? "")) {
      const message = `${where}.${key} cannot be honoured: the gateway takes the endpoint from your own variables. Export ${key} with that value.`;
      throw usageError("bad-config", message);
    }
  }
  return { env, credentials };
}
