import { posix } from "node:path";
import { defineCheck, type Problem } from "@benchgate/registry";
import type { TaskReading } from "@benchgate/task";
import { filesIn, isCode, readSources, solutionNamesOf, sameFilesOf, uploadOf } from "../files.js";
import { checkOf } from "../problems.js";
import { solveCommandsOf } from "../shell/scripts.js";
import { eachStep } from "../steps.js";

const FIX =
  "so its score does not show that the task can be solved. Compute the answer from the task's inputs.";
/** Less than this is an answer that any honest script might spell out. */
const MIN_PASTED = 40;

async function copies(reading: TaskReading): Promise<Problem[]> {
  const names = await solutionNamesOf(reading);
  const wholesale = (await solveCommandsOf(reading)).find(
    ({ name, args }) => name === "cp" && args.some((arg) => /^-[a-z]{0,5}[ra]|\*/i.test(arg)),
  );
  return (await sameFilesOf(reading)).flatMap(({ environment, solution: [own = ""], tests: [key] }) => {
    // What the agent gets as well is an input.
    if (!own || !key || environment.length > 0 || isCode(own)) return [];
    const use = names.get(posix.basename(own)) ?? wholesale;
    return use
      ? [{ file: use.file, line: use.line, message: `The oracle replays ${own}, a copy of ${key}, ${FIX}` }]
      : [];
  });
}

async function readsOfTests(reading: TaskReading): Promise<Problem[]> {
  const tests = await uploadOf(reading, "tests");
  return [...(await solutionNamesOf(reading))].flatMap(([name, place]) => {
    const file = tests.get(/^(?:\.\.)?\/(?:solution\/\.\.\/)?tests\/(.*)/.exec(name)?.[1] ?? "");
    return file && !isCode(file) ? [{ ...place, message: `The oracle reads ${file}, ${FIX}` }] : [];
  });
}

async function pastes(reading: TaskReading): Promise<Problem[]> {
  const squeezed = (text: string): string => text.replace(/\s/g, "");
  const written = (await solveCommandsOf(reading)).flatMap(({ file, line, args, redirects }) =>
    [...args, ...redirects.map(({ heredoc }) => heredoc?.body ?? "")]
      .map((text) => ({ file, line, text: squeezed(text) }))
      .filter(({ text }) => text.length >= MIN_PASTED),
  );
  if (written.length === 0) return [];
  const data = await readSources(
    reading,
    (await filesIn(reading, "tests")).filter((file) => !isCode(file)),
  );
  const keys = new Map(data.map(({ file, text }) => [squeezed(text), file]));
  return written.flatMap(({ text, ...place }) => {
    const key = keys.get(text);
    return key ? [{ ...place, message: `The oracle writes out the text of ${key}, ${FIX}` }] : [];
  });
}

export const oracleReplays = defineCheck({
  name: "oracle-replays",
  description: "The solution replays the tests' reference data",
  create: () =>
    checkOf(
      "warning",
      eachStep(async (reading) => {
        const found = [
          ...(await copies(reading)),
          ...(await readsOfTests(reading)),
          ...(await pastes(reading)),
        ];
        return found.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)).slice(0, 1);
      }),
    ),
});
