import type { Agent, ModelNeeds, Services } from "@benchgate/registry";
import { usageError } from "@benchgate/task";
import { parseModel } from "../models/names.js";
import type { AgentCli } from "./cli.js";
import { runCli } from "./run.js";
import { mountsFor, setUpCli } from "./set-up.js";

/**
 * An agent that runs a CLI in the sandbox. It fetches and mounts the package, gives the CLI its way to the model,
 * records the trajectory, and ends the trial as an error, not with a score, if the CLI never started or reached its model.
 */
export function cliAgent(services: Services, cli: AgentCli): Agent {
  return {
    version: cli.version,
    defaultModel: cli.defaultModel,
    callsFromSandbox: true,
    needs: (model) => needsOf(cli, model),
    mounts: () => mountsFor(services, cli),
    setUp: (context) => setUpCli(services, cli, context),
    run: (context, prepared) => runCli(services, cli, context, prepared),
  };
}

function needsOf(
  { name, api, credentials, backgroundModels = [], substitutes }: AgentCli,
  given: string,
): ModelNeeds {
  const { api: maker, model } = parseModel(given);
  if (maker !== null && maker !== api) {
    const fix = `Name another model, or write ${api}/${model} if your endpoint serves it through that API.`;
    const message = `${name} speaks only the ${api} API, and ${given} uses the ${maker} API. ${fix}`;
    throw usageError("bad-model", message);
  }
  const substitute = substitutes?.get(model);
  if (substitute) {
    throw usageError("bad-model", `Given ${model}, ${name} calls ${substitute} instead. Name that model.`);
  }
  return { api, model, credentials, backgroundModels };
}
