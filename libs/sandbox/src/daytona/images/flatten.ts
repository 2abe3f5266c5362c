import { posix } from "node:path";
import {
  type Instruction,
  instructionAssignments,
  expandWord,
  instructionLine,
  messageOf,
  instructionPaths,
  readInstructions,
  taskError,
} from "@benchgate/task";
import { platformArguments } from "../../shared/index.js";

export interface Flattening {
  path: string;
  text: string;
  /** Starts the name of each stage, so that the stages of several Dockerfiles can share one. */
  prefix: string;
  /** The stage or image that takes the place of an outside image. */
  parents: ReadonlyMap<string, string>;
  /** The stage that holds the context, and the folder of the real context that holds what `ADD` reads. */
  contextStage: string;
  addFolder: string;
  network: boolean;
}

/** Daytona builds for amd64 alone, which has no variant. */
const PLATFORM = Object.fromEntries(Object.entries(platformArguments("amd64")).filter(([, value]) => value));
const REMOTE = /^([a-z][a-z0-9+.-]*:\/\/|git@)/i;

/** Rewrites a Dockerfile as stages that depend neither on their position, nor on a context or a global `ARG`. */
export function flatten(input: Flattening): { stages: string[]; last: string } {
  return new Flattener(input).run();
}

class Flattener {
  private readonly globals = { ...PLATFORM };
  private readonly aliases = new Map<string, string>();
  private readonly stages: string[] = [];

  constructor(private readonly input: Flattening) {}

  run(): ReturnType<typeof flatten> {
    const { instructions, escape } = readInstructions(this.input.text);
    const lines = this.input.text.split(/(?<=\n)/);
    if (escape !== "\\") throw this.refuse(1, "another escape character than the backslash");
    for (const instruction of instructions) {
      const { keyword, lastLine, bodyLines } = instruction;
      if (keyword === "FROM") this.stages.push(`${this.from(instruction)}\n`);
      else if (this.stages.length === 0) this.declare(instruction);
      else {
        const body = lines.slice(lastLine, lastLine + bodyLines).join("");
        const step = `${this.step(instruction)}\n${body}`.replace(/\n?$/, "\n");
        this.stages.push(`${this.stages.pop() ?? ""}${step}`);
      }
    }
    return { stages: this.stages, last: this.nameOf(this.stages.length - 1) };
  }

  private nameOf(index: number): string {
    return `${this.input.prefix}-${index}`;
  }

  private expand(word: string, { line }: Instruction): string {
    try {
      return expandWord(word, this.globals, "\\");
    } catch (error) {
      throw taskError("build-failed", `${this.input.path}, line ${line}: ${messageOf(error)}`, error);
    }
  }

  private declare(instruction: Instruction): void {
    for (const [name, value] of instructionAssignments(instruction)) {
      if (value !== undefined) this.globals[name] = this.expand(value, instruction);
    }
  }

  private reference(name: string): string {
    return this.aliases.get(name.toLowerCase()) ?? this.input.parents.get(name) ?? name;
  }

  private from(instruction: Instruction): string {
    const [written = "", , alias] = instruction.rest.split(/\s+/);
    const base = this.reference(this.expand(written, instruction));
    const name = this.nameOf(this.stages.length);
    for (const known of [String(this.stages.length), alias])
      if (known) this.aliases.set(known.toLowerCase(), name);
    const flags = instruction.flags.map(
      ([flag, value = ""]) => [flag, this.expand(value, instruction)] as const,
    );
    return instructionLine({ keyword: "FROM", flags, rest: `${base} AS ${name}` });
  }

  private step(instruction: Instruction): string {
    switch (instruction.keyword) {
      case "ARG":
        return this.arg(instruction);
      case "COPY":
        return this.copy(instruction);
      case "ADD":
        return this.add(instruction);
      case "RUN":
        return this.command(instruction);
      case "ONBUILD":
        throw this.refuse(instruction.line, "ONBUILD");
      default:
        return instruction.text;
    }
  }

  private arg(instruction: Instruction): string {
    const words = instructionAssignments(instruction).map(([name, value]) => {
      if (value !== undefined) return `${name}=${value}`;
      const global = Object.hasOwn(this.globals, name) ? this.globals[name] : undefined;
      return global === undefined ? name : `${name}="${global.replace(/["$\\]/g, "\\$&")}"`;
    });
    return `ARG ${words.join(" ")}`;
  }

  private copy(instruction: Instruction): string {
    const { flags, rest, heredocs, line, text } = instruction;
    const from = new Map(flags).get("from");
    if (heredocs.length > 0 && from === undefined) {
      if (instructionPaths(instruction).length > 1)
        throw this.refuse(line, "a COPY of both a heredoc and files");
      return text;
    }
    const source = from === undefined ? this.input.contextStage : this.reference(from);
    const others = flags.filter(([flag]) => flag !== "from");
    return instructionLine({ keyword: "COPY", flags: [["from", source], ...others], rest });
  }

  /** `ADD` has no `--from`, and only it unpacks archives. */
  private add(instruction: Instruction): string {
    if (instruction.heredocs.length > 0) return this.copy(instruction);
    const paths = instructionPaths(instruction).map((path, index, all) =>
      index === all.length - 1 || REMOTE.test(path) ? path : this.input.addFolder + posix.join("/", path),
    );
    const rest = instruction.json ? JSON.stringify(paths) : paths.join(" ");
    return instructionLine({ keyword: "ADD", flags: instruction.flags, rest });
  }

  private command({ flags, rest }: Instruction): string {
    const kept = flags
      .filter(([flag]) => this.input.network || flag !== "network")
      .map(([flag, value]) => [flag, flag === "mount" ? this.mount(value ?? "") : value] as const);
    if (!this.input.network) kept.unshift(["network", "none"]);
    return instructionLine({ keyword: "RUN", flags: kept, rest });
  }

  private mount(options: string): string {
    const from = /(?<=(?:^|,)from=)[^,]+/i;
    if (from.test(options)) return options.replace(from, (name) => this.reference(name));
    return /(^|,)type=(?!bind)/i.test(options) ? options : `${options},from=${this.input.contextStage}`;
  }

  private refuse(line: number, what: string): Error {
    const fix = "Write the step in another way, or use -e docker.";
    const message = `${this.input.path}, line ${line}: the daytona provider cannot build ${what}. ${fix}`;
    return taskError("unsupported", message);
  }
}
