import { z } from "zod";
import type { Step } from "../page/page-data.js";
import { shown } from "./messages.js";

/** Characters of one trajectory. Its first and last steps are kept. */
const TRAJECTORY_LENGTH = 200_000;
const PART_LENGTH = 6000;
const MOST_PARTS = 30;

const content = z
  .union([
    z.string(),
    z
      .array(z.object({ type: z.string(), text: z.string().nullish() }))
      .transform((parts) => parts.map(({ type, text }) => text ?? `[${type}]`).join("\n")),
  ])
  .nullish();

const stepSchema = z.object({
  source: z.string(),
  model_name: z.string().nullish(),
  message: content,
  reasoning_content: content,
  tool_calls: z
    .array(
      z.object({
        tool_call_id: z.string(),
        function_name: z.string(),
        arguments: z.record(z.string(), z.unknown()),
      }),
    )
    .nullish(),
  observation: z
    .object({ results: z.array(z.object({ source_call_id: z.string().nullish(), content })) })
    .nullish(),
});

/** An ATIF trajectory as steps to read. It throws if the text is not one. */
export function readSteps(json: string): { steps: Step[]; total: number } {
  const all = z.object({ steps: z.array(stepSchema) }).parse(JSON.parse(json)).steps;
  const steps: Step[] = [];
  for (let taken = 0, length = 0; taken < all.length && length < TRAJECTORY_LENGTH; taken++) {
    const index = taken % 2 === 0 ? taken / 2 : all.length - (taken + 1) / 2;
    const step = toStep(all[index] as (typeof all)[number], index + 1);
    length += JSON.stringify(step).length;
    steps.push(step);
  }
  return { steps: steps.sort((a, b) => a.number - b.number), total: all.length };
}

function toStep(step: z.infer<typeof stepSchema>, number: number): Step {
  const part = (kind: Step["parts"][number]["kind"], title: string, text?: string | null): Step["parts"] =>
    text || kind === "call" ? [{ kind, title: shown(title, 200), text: shown(text ?? "", PART_LENGTH) }] : [];
  const calls = step.tool_calls ?? [];
  const tools = new Map(calls.map((call) => [call.tool_call_id, call.function_name]));
  const parts = [
    ...part("reasoning", "Reasoning", step.reasoning_content),
    ...part("message", "", step.message),
    ...calls.flatMap((call) => part("call", call.function_name, argumentsText(call.arguments))),
    ...(step.observation?.results ?? []).flatMap((result) => {
      const tool = tools.get(result.source_call_id ?? "");
      return part("result", tool === undefined ? "Result" : `Result of ${tool}`, result.content);
    }),
  ];
  const cut = parts.splice(MOST_PARTS).length;
  if (cut > 0) parts.push(...part("message", "", `[${cut} more calls and results left out]`));
  const { source, model_name: model } = step;
  return { number, source: shown(source, 100), model: model ? shown(model, 200) : null, parts };
}

/** Strings as they are, since a script reads badly as JSON. */
function argumentsText(values: Record<string, unknown>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");
}
