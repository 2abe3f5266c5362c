import { posix } from "node:path";
import { predictWord, type Lookup } from "./expand.js";
import {
  instructionAssignments,
  instructionPaths,
  readInstructions,
  splitLines,
  splitPair,
  type Instruction,
} from "./instructions.js";
import { buildkitFeatures, MOST_INSTRUCTIONS, syntaxProblems } from "./syntax.js";

export interface DockerfileSource {
  /** Relative to the context, and may hold wildcards. `.` is the whole context. */
  pattern: string;
  line: number;
  /** Only the build can know the path, so the pattern is `.`. */
  unresolved?: true;
}

export interface DockerfileInfo {
  /** The outside images that it names, once for each use. */
  parents: { name: string; line: number }[];
  sources: DockerfileSource[];
  buildkitSyntax: { feature: string; line: number }[];
  /** Why no builder would accept it. */
  problems: { message: string; line?: number }[];
}

interface Stage {
  /** The earlier stage that it builds on. */
  base: Stage | undefined;
  args: Map<string, string | null | undefined>;
  env: Map<string, string | null>;
  /** An `ONBUILD` step runs in the stages that build on this one, and may read the context. */
  hasTriggers: boolean;
}

interface ImageUse {
  name: string;
  written: string;
  instruction: Instruction;
}

const PLATFORM_ARG = /^(TARGET|BUILD)(PLATFORM|OS|ARCH|VARIANT)$/;
const REMOTE = /^([a-z][a-z0-9+.-]*:\/\/|git@)/i;

/** Follows a Dockerfile's stages and variables, and notes what each instruction takes from outside. */
class Reader {
  readonly uses: ImageUse[] = [];
  readonly sources: DockerfileSource[] = [];
  private readonly stages = new Map<string, Stage>();
  private stage: Stage | undefined;

  constructor(
    private readonly escape: string,
    private readonly globals: Stage["args"] = new Map(),
  ) {}

  read(instruction: Instruction): void {
    const { keyword } = instruction;
    if (keyword === "FROM") this.from(instruction);
    else if (keyword === "ARG") this.arg(instruction);
    else if (keyword === "ENV") this.env(instruction);
    else if (keyword === "COPY" || keyword === "ADD") this.copy(instruction);
    else if (keyword === "RUN") this.run(instruction);
    else if (keyword === "ONBUILD" && this.stage) this.stage.hasTriggers = true;
  }

  private readonly global: Lookup = (name) =>
    this.globals.get(name) ?? (this.globals.get(name) === null || PLATFORM_ARG.test(name) ? null : undefined);

  /** A name that the Dockerfile never sets may still come from the parent image. */
  private readonly local: Lookup = (name) => {
    if (!this.stage) return this.global(name);
    for (const kind of ["env", "args"] as const) {
      for (let stage: Stage | undefined = this.stage; stage; stage = stage.base) {
        if (stage[kind].has(name)) return stage[kind].get(name);
      }
    }
    return null;
  };

  private expand(word: string, lookup = this.local): string | null {
    return predictWord(word, lookup, this.escape);
  }

  /** What a word of the next instruction stands for. */
  predict({ keyword }: Instruction, word: string): string | null {
    return this.expand(word, keyword === "FROM" ? this.global : this.local);
  }

  private from(instruction: Instruction): void {
    const [written = "", , alias] = instruction.rest.split(/\s+/);
    const name = this.expand(written, this.global) ?? written;
    const base = this.stages.get(name.toLowerCase());
    if (!base && name !== "scratch") this.uses.push({ name, written, instruction });
    if (base?.hasTriggers) this.addSource(null, instruction);
    this.stage = { base, args: new Map(), env: new Map(), hasTriggers: false };
    if (alias) this.stages.set(alias.toLowerCase(), this.stage);
  }

  private arg(instruction: Instruction): void {
    const args = this.stage?.args ?? this.globals;
    for (const [name, value] of instructionAssignments(instruction)) {
      if (value !== undefined) args.set(name, this.expand(value));
      else if (this.global(name) !== undefined) args.set(name, this.global(name));
      else if (!this.local(name)) args.set(name, undefined);
    }
  }

  private env(instruction: Instruction): void {
    // Every value sees the variables as they were before this instruction.
    const values = instructionAssignments(instruction).map(
      ([name, value]) => [name, this.expand(value ?? "")] as const,
    );
    for (const [name, value] of values) this.stage?.env.set(name, value);
  }

  private copy(instruction: Instruction): void {
    const flags = new Map(instruction.flags);
    const from = flags.get("from");
    if (from) {
      this.addImage(from, instruction);
      return;
    }
    for (const word of instructionPaths(instruction).slice(0, -1)) {
      const path = this.expand(word);
      if (instruction.keyword === "ADD" && REMOTE.test(path ?? word)) continue;
      // With --parents, `**` spans folders: the folder above it holds all that it can match.
      const spans = flags.has("parents") && path?.includes("**");
      this.addSource(path && spans ? posix.dirname(`${path.split("**")[0] ?? ""}x`) : path, instruction);
    }
  }

  private run(instruction: Instruction): void {
    for (const [flag, value = ""] of instruction.flags) {
      if (flag !== "mount") continue;
      const pairs = value.split(",").map(splitPair);
      const options = new Map(pairs.map(([key, option]) => [key.toLowerCase(), option]));
      const from = options.get("from");
      if (from) this.addImage(from, instruction);
      else if ((options.get("type") ?? "bind").toLowerCase() === "bind") {
        this.addSource(this.expand(options.get("source") ?? options.get("src") ?? "."), instruction);
      }
    }
  }

  private addImage(written: string, instruction: Instruction): void {
    const name = this.expand(written) ?? written;
    if (/^\d+$/.test(name) || name === "scratch") return;
    this.uses.push({ name, written, instruction });
  }

  private addSource(path: string | null, { line }: Instruction): void {
    if (path === null) this.sources.push({ pattern: ".", line, unresolved: true });
    else this.sources.push({ pattern: posix.join(".", path, ".").replace(/(?<=.)\/$/, ""), line });
  }

  /** `--from` may name a stage that comes later, so this is known only at the end. */
  outsideImages(): ImageUse[] {
    return this.uses.filter(
      ({ name, instruction }) => instruction.keyword === "FROM" || !this.stages.has(name.toLowerCase()),
    );
  }
}

function read(text: string): { reader: Reader; instructions: Instruction[] } {
  const { instructions, escape } = readInstructions(text);
  const reader = new Reader(escape);
  for (const instruction of instructions.slice(0, MOST_INSTRUCTIONS)) reader.read(instruction);
  return { reader, instructions };
}

/** Never throws: what is wrong with the text is in `problems`. */
export function parseDockerfile(text: string): DockerfileInfo {
  const { reader, instructions } = read(text);
  const images = reader.outsideImages();
  const blank = images
    .filter(({ name, written }) => name === "" && written !== "")
    .map(({ written, instruction: { line } }) => ({
      message: `${written} is empty here. Give it a default in an ARG line before the first FROM.`,
      line,
    }));
  return {
    parents: images.filter(({ name }) => name).map(({ name, instruction: { line } }) => ({ name, line })),
    sources: reader.sources,
    buildkitSyntax: instructions.flatMap((each) =>
      buildkitFeatures(each).map((feature) => ({ feature, line: each.line })),
    ),
    problems: [...syntaxProblems(instructions), ...blank],
  };
}

/** Fills in a word's variables and removes its quotes. Null if only the build can know it. */
export type PredictWord = (word: string) => string | null;

/** Maps each instruction, with the variables as they are before it. `given` are those that the builder sets. */
export function mapInstructions<T>(
  text: string,
  given: Readonly<Record<string, string>>,
  map: (instruction: Instruction, predict: PredictWord, escape: string) => T,
): T[] {
  const { instructions, escape } = readInstructions(text);
  const reader = new Reader(escape, new Map(Object.entries(given)));
  return instructions.map((instruction) => {
    const mapped = map(instruction, (word) => reader.predict(instruction, word), escape);
    reader.read(instruction);
    return mapped;
  });
}

/** The keyword, the flags and the rest, on one line. */
export function instructionLine({
  keyword,
  flags,
  rest,
}: Pick<Instruction, "keyword" | "flags" | "rest">): string {
  const quoted = flags.map(([name, value]) =>
    value === undefined ? `--${name}` : `--${name}=${/\s/.test(value) ? `"${value}"` : value}`,
  );
  return [keyword, ...quoted, rest].join(" ");
}

/** Puts other images in place of the `parents` with those names. Every instruction starts on its old line. */
export function replaceParents(text: string, references: Readonly<Record<string, string>>): string {
  const changed = new Set<Instruction>();
  for (const { name, written, instruction } of read(text).reader.outsideImages()) {
    const reference = Object.hasOwn(references, name) ? references[name] : undefined;
    if (reference === undefined) continue;
    swapImage(instruction, written, reference);
    changed.add(instruction);
  }
  const lines = splitLines(text);
  for (const instruction of changed) rewrite(lines, instruction);
  return lines.join("");
}

function swapImage(instruction: Instruction, written: string, reference: string): void {
  if (instruction.keyword === "FROM") {
    instruction.rest = reference + instruction.rest.slice(written.length);
    return;
  }
  const swap = (name: string): string => (name === written ? reference : name);
  instruction.flags = instruction.flags.map(([flag, value]) => [
    flag,
    value?.replace(flag === "from" ? /.+/ : /(?<=(?:^|,)from=)[^,]+/i, swap),
  ]);
}

/** Writes the instruction on its first line. The lines that continued it are left blank, after any heredoc. */
function rewrite(lines: string[], instruction: Instruction): void {
  const { line, lastLine, bodyLines } = instruction;
  const body = lines.slice(lastLine, lastLine + bodyLines);
  const blanks = Array<string>(lastLine - line).fill("\n");
  const written = [`${instructionLine(instruction)}\n`, ...body, ...blanks];
  for (const [offset, text] of written.entries()) lines[line - 1 + offset] = text;
}
