import { nearMatches } from "../suggest.js";
import type { Instruction } from "./instructions.js";

const KEYWORDS = (
  "ADD ARG CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL MAINTAINER ONBUILD RUN SHELL " +
  "STOPSIGNAL USER VOLUME WORKDIR"
).split(" ");

/** All that the classic builder knows. Any other flag of these instructions needs BuildKit. */
const CLASSIC_FLAGS: Readonly<Record<string, readonly string[]>> = {
  RUN: [],
  COPY: ["from", "chown"],
  ADD: ["chown"],
};

export const MOST_INSTRUCTIONS = 5000;
const GIT_URL = /(^|[\s"])(git@|git:\/\/|ssh:\/\/|https?:\/\/[^\s"]+\.git(#|[\s"]))/;

export function buildkitFeatures({ keyword, flags, rest, heredocs }: Instruction): string[] {
  const classic = CLASSIC_FLAGS[keyword];
  const features = flags
    .filter(([name]) => classic?.includes(name) === false)
    .map(([name]) => `${keyword} --${name}`);
  if (heredocs.length > 0) features.push(`${keyword} heredoc`);
  if (keyword === "ADD" && GIT_URL.test(rest)) features.push("ADD of a git repository");
  return [...new Set(features)];
}

export function syntaxProblems(instructions: readonly Instruction[]): { message: string; line?: number }[] {
  const beyond = instructions[MOST_INSTRUCTIONS];
  const tooMany = `This is past the limit of ${MOST_INSTRUCTIONS} instructions. Move some to a script.`;
  if (beyond) return [{ message: tooMany, line: beyond.line }];
  const firstFrom = instructions.findIndex(({ keyword }) => keyword === "FROM");
  const problems = instructions.flatMap((instruction, index) => {
    const message = problemOf(instruction, index < firstFrom);
    return message === null ? [] : [{ message, line: instruction.line }];
  });
  if (firstFrom >= 0) return problems;
  return [{ message: "There is no FROM line. Start with one, such as FROM ubuntu:24.04." }, ...problems];
}

function problemOf({ keyword, rest, heredocs }: Instruction, beforeFrom: boolean): string | null {
  if (!KEYWORDS.includes(keyword)) {
    const [near] = nearMatches(keyword.slice(0, 40), KEYWORDS);
    const guess = near ? `Did you mean ${near}? ` : "";
    return `${JSON.stringify(keyword.slice(0, 40))} is not an instruction. ${guess}If it continues the line above, end that line with a backslash.`;
  }
  if (beforeFrom && keyword !== "ARG") return `${keyword} comes before the first FROM. Move it below.`;
  const open = heredocs.find(({ closed }) => !closed);
  if (open) return `The heredoc ${open.word} never ends. Put its closing word on a line of its own.`;
  if (keyword === "FROM" && !/^\S+(\s+as\s+\S+)?$/i.test(rest)) {
    return "FROM takes an image and, after AS, a stage's name. A comment needs a line of its own.";
  }
  if ((keyword === "COPY" || keyword === "ADD") && !/[\s,]/.test(rest)) {
    return `${keyword} needs a source and a destination.`;
  }
  const mayBeEmpty = ["RUN", "CMD", "ENTRYPOINT"].includes(keyword);
  return rest === "" && !mayBeEmpty ? `${keyword} needs an argument.` : null;
}
