import { endingMark, parseModel } from "@benchgate/kit";
import type { Agent, AgentContext, AgentOutcome, ModelAccess, ModelNeeds } from "@benchgate/registry";
import { messageOf, usageError, type Note, type Variables } from "@benchgate/task";
import { ask, loadApi, type Reply } from "./ask.js";
import { extractScript } from "./extract.js";
import type { Options } from "./options.js";
import { findPython, runOnce } from "./script.js";

const CREDENTIALS = { anthropic: "ANTHROPIC_API_KEY", gemini: "GEMINI_API_KEY", openai: "OPENAI_API_KEY" };

export function oneShotAgent(options: Options): Agent {
  return {
    version: "1.0.0",
    defaultModel: "gemini-3-flash-preview",
    needs,
    setUp,
    run: (context, prepared) => run(context, prepared, options),
  };
}

function needs(name: string): ModelNeeds {
  const parsed = parseModel(name);
  const api = parsed.api ?? "openai";
  return { api, model: parsed.model, backgroundModels: [], credentials: [CREDENTIALS[api]] };
}

function accessOf({ access }: AgentContext): ModelAccess {
  if (!access) throw usageError("model-missing", "finance-zero needs a model. Name one with -m.");
  return access;
}

async function setUp(context: AgentContext): Promise<Variables> {
  const [python] = await Promise.all([findPython(context), loadApi(accessOf(context).api)]);
  return { python };
}

async function run(
  context: AgentContext,
  { python = "python3" }: Variables,
  options: Options,
): Promise<AgentOutcome> {
  const access = accessOf(context);
  let reply: Reply;
  try {
    reply = await ask(context, access, options);
  } catch (error) {
    if (!context.signal.aborted) throw error;
    return { marks: [noScript(messageOf(error))] };
  }
  const { step, ending } = reply;
  if (ending.kind === "token-limit") {
    const fix = "Raise answerTokens or thinkingTokens under options.agents.finance-zero in benchgate.yaml.";
    return {
      marks: [endingMark("reply-cut-off", access.model, fix), noScript("A part of a reply is not run.")],
    };
  }
  const code = ending.kind === "whole" ? extractScript(step.message) : "";
  if (code === "")
    return { marks: [noScript(`${access.model} ended with ${ending.reason} and no whole script.`)] };
  return { marks: await runOnce(context, { python, code, timeoutSec: options.scriptTimeoutSec }, step) };
}

function noScript(why: string): Note {
  return { kind: "no-actions", message: `The baseline gave no answer. ${why}` };
}
