import { posix } from "node:path";
import {
  instructionAssignments,
  instructionPaths,
  readInstructions,
  type Instruction,
} from "@benchgate/task";
import { DOCKERFILE, dockerfileOf, verifierDockerfilesOf } from "../dockerfile.js";
import { filesOf } from "../files.js";
import { oncePerTask } from "../once.js";
import { commandsIn, fill, operandsOf, type Command, type Variables } from "../shell/commands.js";
import { scriptFollower, setUpCommandsOf, solveCommandsOf, testCommandsOf } from "../shell/scripts.js";
import { splitScript, type Words } from "../shell/words.js";
import { isStep } from "../steps.js";
import { pathFrom } from "../text.js";

export interface Copy {
  kind: "copy";
  line: number;
  /** The stage or image that it reads, or null for the context. */
  from: string | null;
  sources: string[];
  excludes: string[];
  target: string;
  /** A file goes into the target, and does not take its name. */
  intoFolder: boolean;
}

export interface Run {
  kind: "run";
  command: Command;
  cwd: string;
}

export type Step = { kind: "stage"; base: string; names: string[] } | Copy | Run;

export interface Build {
  steps: Step[];
  workdir: string;
}

/** The Dockerfile as steps, with its variables filled in and its scripts followed. */
export const buildOf = oncePerTask(async (reading): Promise<Build> => {
  if (isStep(reading)) return buildOf(reading.whole);
  const { instructions } = readInstructions((await dockerfileOf(reading)) ?? "");
  const context = (await filesOf(reading)).filter((file) => file.startsWith("environment/"));
  const follow = scriptFollower(reading, context);
  const variables: Variables = new Map();
  const filled = (word: string): string => fill(word.replace(/["']/g, ""), variables);
  const stages = new Map<string, { workdir: string }>();
  const steps: Step[] = [];
  let stage = { workdir: "/" };
  let count = 0;
  for (const instruction of instructions) {
    const { keyword, words, rest } = instruction;
    if (keyword === "FROM") {
      const [base = "", , alias] = words.map((word) => filled(word).toLowerCase());
      const names = [String(count++), ...(alias ? [alias] : [])];
      stage = { workdir: stages.get(base)?.workdir ?? "/" };
      if (alias) stages.set(alias, stage);
      steps.push({ kind: "stage", base, names });
    } else if (keyword === "ARG" || keyword === "ENV") {
      for (const [name, value] of instructionAssignments(instruction))
        if (value) variables.set(name, filled(value));
    } else if (keyword === "WORKDIR") {
      stage.workdir = pathFrom(stage.workdir, filled(rest));
    } else if (keyword === "COPY" || keyword === "ADD") {
      steps.push(copyOf(instruction, instructionPaths(instruction).map(filled), stage.workdir));
    } else if (keyword === "RUN") {
      const commands = await follow(await commandsIn(await wordsOf(instruction), DOCKERFILE, variables));
      for (const run of runsOf(commands, stage.workdir)) steps.push(run);
    }
  }
  return { steps, workdir: reading.task?.environment.workdir ?? stage.workdir };
});

/** Each command with the folder that it runs in. */
export function runsOf(commands: readonly Command[], cwd: string): Run[] {
  return commands.map((command) => {
    if (command.name === "cd") cwd = pathFrom(cwd, operandsOf(command.args)[0] ?? "/root");
    return { kind: "run", command, cwd };
  });
}

function copyOf({ flags, line }: Instruction, paths: readonly string[], workdir: string): Copy {
  const target = paths.at(-1) ?? "";
  return {
    kind: "copy",
    line,
    from: new Map(flags).get("from")?.toLowerCase() ?? null,
    sources: paths.slice(0, -1),
    excludes: flags.flatMap(([name, value]) => (name === "exclude" && value ? [value] : [])),
    target: pathFrom(workdir, target),
    intoFolder:
      target.endsWith("/") || posix.basename(target) === "." || pathFrom(workdir, target) === workdir,
  };
}

async function wordsOf({ json, rest, heredocs, line, lastLine }: Instruction): Promise<Words[]> {
  if (json) return [{ words: json, redirects: [], line, end: "" }];
  const [first] = heredocs;
  if (first?.word === rest) return /^#!.*python/.test(first.body) ? [] : splitScript(first.body, first.line);
  const bodies = heredocs.map(({ body, name }) => `\n${body}${name}`).join("");
  return splitScript(rest + bodies, first ? lastLine : line);
}

/** Every shell command of the builds, the steps' set-up, the solution and the tests. */
export const allCommandsOf = oncePerTask(async (reading): Promise<Command[]> => {
  const { steps } = await buildOf(reading);
  const built = steps.flatMap((step) => (step.kind === "run" ? [step.command] : []));
  const ofVerifier = (await verifierDockerfilesOf(reading)).flatMap(({ file, text }) =>
    readInstructions(text)
      .instructions.filter(({ keyword }) => keyword === "RUN")
      .map(async (each) => commandsIn(await wordsOf(each), file)),
  );
  const ofSetUp = [...(await setUpCommandsOf(reading)).values()].flat();
  return [
    ...built,
    ...(await Promise.all(ofVerifier)).flat(),
    ...ofSetUp,
    ...(await solveCommandsOf(reading)),
    ...(await testCommandsOf(reading)),
  ];
});
