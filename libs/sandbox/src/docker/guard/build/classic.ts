/** BuildKit cannot be given a guarded network. This respells its common syntax for Docker's classic builder. */
import { type Instruction, expandWord, instructionLine, instructionPaths } from "@benchgate/task";
import type { FileImages } from "./files.js";
import { type Refuse, escaped } from "./literal.js";
import { isEmptyCache } from "./mounts.js";

const NEEDS_BUILDKIT = "needs BuildKit, whose network cannot be guarded";
const FIX = "Rewrite the line without it.";

export function forClassic(
  instruction: Instruction,
  escape: string,
  files: FileImages,
  refuse: Refuse,
): string[] {
  const { keyword, heredocs } = instruction;
  if (!["RUN", "COPY", "ADD"].includes(keyword)) return [instructionLine(instruction)];
  // These only make a build faster.
  const needed = instruction.flags.filter(
    ([name, value = ""]) =>
      name !== "link" && !(name === "network" && value === "default") && !isEmptyCache([name, value]),
  );
  const chmod = keyword === "COPY" ? needed.find(([name]) => name === "chmod")?.[1] : undefined;
  const fromContext = !needed.some(([name]) => name === "from");
  const mode = chmod && /^[0-7]{3,4}$/.test(chmod) && fromContext ? parseInt(chmod, 8) : null;
  const flags = needed.filter(([name]) => name !== "chmod" || mode === null);
  const other = flags.find(([name]) => keyword === "RUN" || !["from", "chown"].includes(name));
  if (other) throw refuse(`${keyword} --${other[0]} ${NEEDS_BUILDKIT}`, FIX);

  if (keyword === "RUN") return [`RUN ${heredocs.length > 0 ? commandOf(instruction) : instruction.rest}`];
  const copy = (image: string | null, rest: string): string =>
    instructionLine({ keyword, flags: image === null ? flags : [["from", image], ...flags], rest });
  const ofContext = (rest: string): string => copy(mode === null ? null : files.context(mode), rest);
  if (heredocs.length === 0) return [ofContext(instruction.rest)];

  const paths = instructionPaths(instruction);
  const written = heredocs.map(({ name, body, expands }) => {
    if (expands && body.includes("$")) throw refuse(`a COPY heredoc with variables ${NEEDS_BUILDKIT}`, FIX);
    const content = expands ? expandWord(body, {}, escape, "body") : body;
    const { image, path } = files.text(name, content, mode ?? 0o644);
    return copy(image, JSON.stringify([escaped(path, escape), ...paths.slice(-1)]));
  });
  return [...(paths.length > 1 ? [ofContext(JSON.stringify(paths))] : []), ...written];
}

/** One line of shell that does what a `RUN` with heredocs does. */
function commandOf({ rest, heredocs }: Instruction): string {
  const [{ word, body } = { word: "", body: "" }] = heredocs;
  if (rest !== word) {
    return `eval "$(${printing([rest, ...heredocs.map((each) => each.body + each.name)].join("\n"))})"`;
  }
  if (!body.startsWith("#!")) return `eval "$(${printing(body)})"`;
  return `script=$(mktemp) && trap 'rm -f "$script"' EXIT && ${printing(body)} >"$script" && chmod +x "$script" && "$script"`;
}

function printing(text: string): string {
  const octal = (special: string): string => `\\0${special.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `printf %b '${text.replace(/[\n\r\\'<]/g, octal)}'`;
}
