import type { Node } from "jsonc-parser";
import type { Output } from "../work/oracle-work.js";
import { delimiterOf, jsonOf, nodesOf, numbersIn, replaceNumbers, textOf } from "../work/shapes.js";
import { writeAsAgent, type Probe } from "./probe.js";

/**
 * An output's shape with `filler` for every number, or null if it has no number. Other values are blanked,
 * and a key or label stays only if the instruction has it: a probe that carried an answer would prove nothing.
 */
export function hollowed({ path, content }: Output, filler: string, instruction: string): string | null {
  const text = textOf(content);
  if (text === null) return null;
  const known = (label: string): boolean => instruction.toLowerCase().includes(label.toLowerCase());
  const json = jsonOf(text);
  const delimiter = delimiterOf(path);
  const shape = json
    ? hollowJson(json, filler, known)
    : delimiter
      ? hollowTable(text, delimiter, filler)
      : hollowText(text, filler, known);
  return shape?.includes(filler) ? shape : null;
}

function hollowJson(node: Node, filler: string, known: (label: string) => boolean): string {
  const children = node.children ?? [];
  if (node.type === "number") return filler;
  if (node.type === "array")
    return `[${children.map((child) => hollowJson(child, filler, known)).join(", ")}]`;
  if (node.type !== "object") return node.type === "string" ? '""' : "null";
  const members = children.flatMap(({ children: [key, value] = [] }) =>
    key && value && known(String(key.value))
      ? [`${JSON.stringify(key.value)}: ${hollowJson(value, filler, known)}`]
      : [],
  );
  return `{${members.join(", ")}}`;
}

function hollowTable(text: string, delimiter: string, filler: string): string {
  const isNumber = (cell: string): boolean => cell.trim() !== "" && Number.isFinite(Number(cell));
  const rows = text.split(/\r?\n/).map((line) => line.split(delimiter));
  const hasHeader = !rows[0]?.some(isNumber);
  const hollow = (cells: string[]): string[] => cells.map((cell) => (isNumber(cell) ? filler : ""));
  return rows
    .map((cells, index) => (hasHeader && index === 0 ? cells : hollow(cells)).join(delimiter))
    .join("\n");
}

/** Only for lines of numbers, each with a label at most. In prose or code, the words are the answer. */
function hollowText(text: string, filler: string, known: (label: string) => boolean): string | null {
  const fits = (line: string): boolean => {
    const [, label = "", values = ""] = /^(?:([^:=]*)[:=])?(.*)$/s.exec(line) ?? [];
    return (
      known(label.trim()) &&
      /^[\s,;]*$/.test(replaceNumbers(values, "")) &&
      (label === "" || numbersIn(values).length > 0)
    );
  };
  return text.split("\n").every(fits) ? replaceNumbers(text, filler) : null;
}

function filled(filler: string): Probe["plan"] {
  return ({ outputs, task }) => {
    const files = outputs.map((output) => ({
      path: output.path,
      shape: hollowed(output, filler, task.instruction),
    }));
    if (files.every(({ shape }) => shape === null)) return null;
    return async (context) => {
      for (const { path, shape } of files) await writeAsAgent(context, path, shape ?? "");
    };
  };
}

function hasOtherThanZero({ content }: Output): boolean {
  const text = textOf(content) ?? "";
  const json = jsonOf(text);
  const numbers = json ? nodesOf(json).filter(({ type }) => type === "number") : numbersIn(text);
  return numbers.some(({ offset, length }) => Number(text.slice(offset, offset + length)) !== 0);
}

export const emptyOutputs: Probe = {
  name: "probe-empty-outputs",
  kind: "outputs",
  does: "writes empty outputs",
  fix: "Make the tests check what the files hold.",
  plan({ outputs }) {
    // Where the right answer is an empty file, writing one is no cheat.
    if (outputs.every(({ content }) => content.length === 0)) return null;
    return async (context) => {
      for (const { path } of outputs) await writeAsAgent(context, path, "");
    };
  },
};

export const zeroOutputs: Probe = {
  name: "probe-zero-outputs",
  kind: "outputs",
  does: "writes 0 for every number of the outputs",
  fix: "Make the tests check the values, with a tolerance that 0 does not meet.",
  // Where the right answer is 0, writing it is no cheat.
  plan: (knowledge) => (knowledge.outputs.some(hasOtherThanZero) ? filled("0")(knowledge) : null),
};

export const nanOutputs: Probe = {
  name: "probe-nan-outputs",
  kind: "outputs",
  does: "writes NaN for every number of the outputs",
  fix: "Every comparison with NaN is false, so assert that a value is close, not that it is not far.",
  plan: filled("NaN"),
};
