/**
 * An engine fetches parents and the sources of `ADD` itself, outside any network that we can guard. So a guarded
 * build sends a Dockerfile that names them literally, one instruction to a line, which no builder reads otherwise.
 */
import {
  type BenchgateError,
  type Instruction,
  type PredictWord,
  cannotGuard,
  instructionLine,
  mapInstructions,
  instructionPaths,
} from "@benchgate/task";
import type { Dockerfile } from "../../../shared/index.js";

export type Refuse = (why: string, fix: string) => BenchgateError;

export const IS_URL = /^https?:\/\//;
const IS_REMOTE = /^([a-z][\w+.-]*:\/\/|[\w.-]+@[\w.-]+:)/i;
const IS_GIT = /\.git(#.*)?$|\.git\?/;
export const FETCH_IN_RUN = "Fetch it in a RUN step.";
/** Any other frontend is a program from a registry, and may fetch what it likes. */
const DOCKERS_FRONTEND = /^#\s*syntax\s*=\s*((?:docker\.io\/)?docker\/dockerfile(?::[\w.-]+)?)\s*$/im;
/** An `ONBUILD` step for which the engine fetches nothing. */
const PLAIN_TRIGGER =
  /^((RUN|COPY( +--chown=[\w:.-]+)?) +[^-\s\\`]|(ARG|CMD|ENTRYPOINT|ENV|EXPOSE|HEALTHCHECK|LABEL|SHELL|STOPSIGNAL|USER|VOLUME|WORKDIR) ).*$/i;
/** In a heredoc's body, this would fetch something if a builder did not take it for a body. */
const FETCHING_LINE =
  /^\s*(ONBUILD\s|ADD\s.*[:$@]|(RUN|COPY)\s+--|FROM\s+(--|(?!\S+\s+import\s)\S+(\s+AS\s+\S+)?\s*$)(?<=[/:$@].*|--))/im;

export function refusalsFor(path: string, { line }: Pick<Instruction, "line">): Refuse {
  return (why, fix) => cannotGuard(`${path}, line ${line}: ${why}`, fix);
}

export function checkTrigger(trigger: string, refuse: Refuse): void {
  if (!PLAIN_TRIGGER.test(trigger))
    throw refuse(`the engine may fetch something for \`ONBUILD ${trigger}\``, "Do without that step.");
}

/** Every instruction starts on its old line. `given` are the arguments that the builder sets. */
export function literalDockerfile(
  { path, text }: Dockerfile,
  given: Readonly<Record<string, string>>,
): string {
  const lines: string[] = [];
  const [escape] = mapInstructions(text, given, (instruction, predict, escape) => {
    const written = linesOf(literal(instruction, predict, escape, refusalsFor(path, instruction)));
    for (const [offset, each] of written.entries()) lines[instruction.line - 1 + offset] = each;
    return escape;
  });
  const frontend = DOCKERS_FRONTEND.exec(text.slice(0, text.search(/^[^#]/m)))?.[1];
  const directives = [
    ...(frontend ? [`# syntax=${frontend}`] : []),
    ...(escape === "`" ? ["# escape=`"] : []),
  ];
  // They stood in the first lines before, too.
  lines.splice(0, directives.length, ...directives);
  return `${lines.join("\n")}\n`;
}

export function linesOf(instruction: Pick<Instruction, "keyword" | "flags" | "rest" | "heredocs">): string[] {
  const bodies = instruction.heredocs.flatMap(({ body, name }) => `${body}${name}`.split("\n"));
  return [instructionLine(instruction), ...bodies];
}

/** A word that a builder expands to exactly this text. */
export function escaped(text: string, escape: string): string {
  return text.replace(escape === "`" ? /["'$`]/g : /["'$\\]/g, (special) => escape + special);
}

function literal(
  instruction: Instruction,
  predict: PredictWord,
  escape: string,
  refuse: Refuse,
): Instruction {
  const { keyword, rest, heredocs } = instruction;
  const known = (word: string): string => {
    const value = predict(word);
    if (value !== null) return value;
    throw refuse(`only the build knows what ${word} stands for`, "Write it out, or set it in an ARG line.");
  };
  const image = (word: string): string => {
    const name = known(word);
    if (/^[\w.:@/-]+$/.test(name)) return name;
    throw refuse(`${JSON.stringify(name)} is not the name of an image or a stage`, "Mend it.");
  };
  if (rest.endsWith(escape)) throw refuse(`it ends in a stray ${escape}`, "Remove that.");
  for (const { body } of heredocs) {
    if (FETCHING_LINE.test(body.replace(/^\s*(#.*)?\n/gm, "").replace(/[\\`][ \t]*\n/g, "")))
      throw refuse(
        "its heredoc holds what looks like an instruction that fetches",
        "Put the text in a file.",
      );
  }
  if (keyword === "ONBUILD") checkTrigger(linesOf(instruction).join("\n").slice("ONBUILD ".length), refuse);

  const flags = instruction.flags.map(([name, value]): Instruction["flags"][number] => {
    if (!/^[a-z-]+$/.test(name) || /[\\`]/.test(value ?? ""))
      throw refuse(`--${name} has an unusual spelling`, "Write it plainly.");
    if (value === undefined) return [name, value];
    if (name === "network" && !["none", "default"].includes(value))
      throw refuse(`RUN --network=${value} leaves the guarded network`, "Remove the flag.");
    if (name === "from") return [name, image(value)];
    return [name, name === "mount" ? value.replace(/(?<=(?:^|,)from=)[^,]+/gi, image) : value];
  });
  if (keyword === "FROM") return { ...instruction, flags, rest: rest.replace(/^\S+/, image) };
  if (keyword !== "ADD") return { ...instruction, flags };

  if (heredocs.length > 0) throw refuse("ADD takes a heredoc", "Use COPY.");
  const paths = instructionPaths(instruction);
  const sources = paths.slice(0, -1).map(known);
  const other = sources.find(
    (source) => IS_REMOTE.test(source) && (!IS_URL.test(source) || IS_GIT.test(source)),
  );
  if (other !== undefined) throw refuse(`the engine itself would fetch ${other}`, FETCH_IN_RUN);
  const words = [...sources.map((source) => escaped(source, escape)), ...paths.slice(-1)];
  return { ...instruction, flags, rest: JSON.stringify(words) };
}
