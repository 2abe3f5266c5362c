import type { AgentContext, ModelAccess, ModelApi } from "@benchgate/registry";
import { infrastructureError, messageOf, type TrajectoryStep } from "@benchgate/task";
import type { CallModel, Ending } from "./apis/call.js";
import { samplingFor, type Options } from "./options.js";

const APIS: Record<ModelApi, () => Promise<{ callModel: CallModel }>> = {
  anthropic: () => import("./apis/anthropic.js"),
  gemini: () => import("./apis/gemini.js"),
  openai: () => import("./apis/openai.js"),
};

export interface Reply {
  /** Already in the trajectory. Its message is the reply's text. */
  step: TrajectoryStep;
  ending: Ending;
}

/** Loading an SDK takes a while, so set-up does it ahead of the task's time limit. */
export const loadApi = async (api: ModelApi): Promise<CallModel> => (await APIS[api]()).callModel;

/** Makes the one call. Whatever arrives is in the trajectory, however the call ends. */
export async function ask(context: AgentContext, access: ModelAccess, options: Options): Promise<Reply> {
  const { model, key } = access;
  const sampling = samplingFor(model, options);
  const callModel = await loadApi(access.api);
  const pieces = callModel({
    ...sampling,
    url: await access.hostUrl(),
    key,
    model,
    system: options.prompt,
    instruction: context.task.instruction,
    signal: context.signal,
  });
  const step: TrajectoryStep = { source: "agent", message: "", model_name: model, llm_call_count: 1 };
  context.record({ source: "system", message: options.prompt });
  context.record(step);

  let ending: Ending | undefined;
  try {
    for await (const piece of pieces) {
      step.message += piece.text ?? "";
      if (piece.thinking) step.reasoning_content = (step.reasoning_content ?? "") + piece.thinking;
      if (piece.metrics) step.metrics = { ...step.metrics, ...piece.metrics };
      ending = piece.ending ?? ending;
    }
    // The SDKs take a stream that ends early, or that was aborted, for a whole one.
    if (!ending) throw new Error("the stream ended before the reply did");
    return { step, ending };
  } catch (error) {
    context.signal.throwIfAborted();
    throw infrastructureError("model-failed", `The call of ${model} failed: ${messageOf(error)}`, error);
  } finally {
    step.extra = {
      max_tokens: sampling.maxTokens,
      temperature: sampling.temperature,
      stop_reason: ending?.reason,
    };
  }
}
