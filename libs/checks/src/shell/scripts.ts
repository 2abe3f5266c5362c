import { posix } from "node:path";
import type { TaskReading } from "@benchgate/task";
import { filesIn, filesOf, textOf } from "../files.js";
import { entryOf } from "../scripts.js";
import { oncePerTask } from "../once.js";
import { mapSteps, stepFoldersOf, stepsOf } from "../steps.js";
import { commandsIn, type Command } from "./commands.js";
import { splitScript } from "./words.js";

const MAX_SCRIPTS = 50;
const MAX_COMMANDS = 20_000;

export type Follow = (commands: readonly Command[]) => Promise<Command[]>;

/**
 * Puts the commands of one of the files, if it is a shell script, after the first command that names it. A script that
 * nothing names may be data, or part of the project that the agent works on.
 */
export function scriptFollower(reading: TaskReading, files: readonly string[]): Follow {
  const scripts = files.filter((file) => /\.(ba)?sh$/.test(file));
  const deepestFirst = scripts.sort((a, b) => b.length - a.length);
  const unread = new Map(deepestFirst.map((file) => [posix.basename(file), file]));
  let [count, total] = [0, 0];
  const follow: Follow = async (commands) => {
    const lists: Command[][] = [];
    total += commands.length;
    for (const command of commands) {
      lists.push([command]);
      unread.delete(posix.basename(command.file));
      if (["chmod", "cp", "rm", "echo", "cat"].includes(command.name)) continue;
      for (const name of command.words.map((word) => posix.basename(word))) {
        const file = unread.get(name);
        if (file === undefined || ++count > MAX_SCRIPTS || total > MAX_COMMANDS) continue;
        unread.delete(name);
        lists.push(await follow(await commandsOfFile(reading, file)));
      }
    }
    return lists.flat();
  };
  return follow;
}

async function commandsOfFile(reading: TaskReading, file: string): Promise<Command[]> {
  const text = await textOf(reading, file);
  return /^#!.{0,100}\b(python|node|perl|ruby)/.test(text) ? [] : commandsIn(await splitScript(text), file);
}

function commandsFrom(folder: "solution" | "tests"): (reading: TaskReading) => Promise<Command[]> {
  const commandsOf = oncePerTask(async (reading): Promise<Command[]> => {
    if ((await stepsOf(reading)).length > 0) return (await mapSteps(reading, commandsOf)).flat();
    const follow = scriptFollower(reading, await filesIn(reading, folder));
    return follow(await commandsOfFile(reading, await entryOf(reading, folder)));
  });
  return commandsOf;
}

export const testCommandsOf = commandsFrom("tests");
export const solveCommandsOf = commandsFrom("solution");

/** The commands of each step's `workdir/setup.sh`, by the step's folder. */
export const setUpCommandsOf = oncePerTask(async (reading): Promise<Map<string, Command[]>> => {
  const commands = new Map<string, Command[]>();
  for (const step of await stepFoldersOf(reading)) {
    const files = (await filesOf(reading)).filter((file) => file.startsWith(`${step}/workdir/`));
    const follow = scriptFollower(reading, files);
    commands.set(step, await follow(await commandsOfFile(reading, `${step}/workdir/setup.sh`)));
  }
  return commands;
});
