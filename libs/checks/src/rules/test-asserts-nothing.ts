import { defineCheck, type Problem } from "@benchgate/registry";
import { filesIn, isTest, readSources, textOf } from "../files.js";
import { brief, checkOf } from "../problems.js";
import { testsWithoutAssertionIn } from "../python/assertions.js";
import { testModulesOf } from "../python/modules.js";
import { entryOf } from "../scripts.js";
import type { Command } from "../shell/commands.js";
import { isInert, writesReward } from "../shell/grading.js";
import { testCommandsOf } from "../shell/scripts.js";
import { eachStep } from "../steps.js";

function assertsNothing(name: string, file: string, line: number): Problem {
  const message = `${name} asserts nothing, so a wrong answer passes it. Compare the output with the values that it should have.`;
  return { file, line, message };
}

/** Finds a script that ends by writing a fixed reward above 0, where no failure can stop it before that. */
function fixedReward(commands: readonly Command[], shebang: string): Problem[] {
  const last = commands.findLastIndex(writesReward);
  const write = commands[last];
  if (!write || !["echo", "printf"].includes(write.name) || !/^[^$]*$/.test(write.args.join(""))) return [];
  if (!/[1-9]/.test(write.args.join("")) || !commands.slice(last).every(isInert)) return [];
  const stopsOnError = (flag: string): boolean => /^-[a-z]{0,5}e|^errexit$/.test(flag);
  const isStrict =
    shebang.split(" ").some(stopsOnError) ||
    commands.some(({ name, args }) => name === "set" && args.some(stopsOnError));
  // `a || true` decides nothing, and cannot fail.
  const before = commands
    .slice(0, last)
    .filter((each, index) => each.end !== "||" || !/^(true|:)$/.test(commands[index + 1]?.name ?? ""));
  const isGuarded = before.some(({ decides, name }) => decides || name === "exit" || name === "trap");
  if (isGuarded || write.decides || (isStrict && !before.every(isInert))) return [];
  const message =
    "This line writes the same reward whatever the tests found. Write 1 only if they pass, and 0 otherwise.";
  return [{ file: write.file, line: write.line, message }];
}

export const testAssertsNothing = defineCheck({
  name: "test-asserts-nothing",
  description: "A test has no assertion, or the reward does not depend on the tests",
  create: () =>
    checkOf(
      "warning",
      eachStep(async (reading) => {
        const [shebang = ""] = /^#!.*/.exec(await textOf(reading, await entryOf(reading, "tests"))) ?? [];
        const python = testsWithoutAssertionIn(await testModulesOf(reading)).map(({ file, line, name }) =>
          assertsNothing(brief(name), file, line),
        );
        const scripts = (await filesIn(reading, "tests")).filter(
          (file) => isTest(file) && /\.[cm]?[jt]s$/.test(file),
        );
        const javascript = (await readSources(reading, scripts))
          .filter(
            ({ text }) =>
              text !== "" && !/assert|expect|should|throw|exit|equal|check|verify|\bt\.\w+\(/i.test(text),
          )
          .map(({ file }) => assertsNothing(file, file, 1));
        return [...fixedReward(await testCommandsOf(reading), shebang), ...python, ...javascript];
      }),
    ),
});
