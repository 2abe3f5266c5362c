import { instructionAssignments, readInstructions, splitLines } from "../build/instructions.js";
import { taskError } from "../errors.js";
import type { ServiceBuild } from "../model/compose.js";

/**
 * A Dockerfile that needs no options: `args` are its defaults, and it ends with the stage `target`. So every
 * provider can build it, and its digest covers both. Lines keep their numbers.
 */
export function withBuildOptions(
  text: string,
  { args, target }: Pick<ServiceBuild, "args" | "target">,
): string {
  const { instructions, escape } = readInstructions(text);
  const lines = splitLines(text);
  const quoted = (name: string, value: string): string => {
    if (/[\r\n]/.test(value))
      throw taskError("unsupported", `The build argument ${name} has a line break. Put it on one line.`);
    return `${name}="${value.replace(/["$\\`]/g, (char) => (['"', "$", escape].includes(char) ? escape + char : char))}"`;
  };
  let inTarget = false;
  for (const instruction of instructions) {
    const { keyword, words, line, lastLine } = instruction;
    if (keyword === "FROM" && inTarget) return lines.slice(0, line - 1).join("");
    if (keyword === "FROM") inTarget = target !== null && words[2]?.toLowerCase() === target.toLowerCase();
    if (keyword !== "ARG") continue;
    const given = instructionAssignments(instruction).map(([name], index) =>
      Object.hasOwn(args, name) ? quoted(name, args[name] ?? "") : words[index],
    );
    lines.fill("\n", line, lastLine)[line - 1] = `ARG ${given.join(" ")}\n`;
  }
  if (target !== null && !inTarget)
    throw taskError(
      "build-failed",
      `The Dockerfile has no stage ${target}. Mend build.target in the Compose file.`,
    );
  return lines.join("");
}
