import { defineCheck } from "@benchgate/registry";
import { checkOf } from "../problems.js";
import { claimOf } from "../python/assertions.js";
import { testModulesOf } from "../python/modules.js";
import type { Command } from "../shell/commands.js";
import { isInert, testsExistence } from "../shell/grading.js";
import { installOf } from "../shell/installs.js";
import { testCommandsOf } from "../shell/scripts.js";
import { eachStep } from "../steps.js";

/** Whether a command starts or sets up the tests under tests/, or passes on their exit code. */
function servesPython(command: Command): boolean {
  const { name, args } = command;
  if (name === "[" || name === "[[" || name === "test")
    return args.some((arg) => /^\$(\?|PWD$|\{?(status|rc|code|exit\w*)\b)/i.test(arg));
  if (["pytest", "unittest", "python", "uvx", "uv"].includes(name)) {
    return !args.some((arg) => arg.startsWith("/") && !/^\/(tests|logs)\b/.test(arg));
  }
  return ["curl", "sh", "source", ".", "apt-get"].includes(name) || installOf(command) !== null;
}

export const testOnlyExistence = defineCheck({
  name: "test-only-existence",
  description: "The tests check only that files exist",
  create: () =>
    checkOf(
      "warning",
      eachStep(async (reading) => {
        const claims = (await testModulesOf(reading)).flatMap(({ file, statements }) =>
          statements.map((each) => ({ file, line: each.line, claim: claimOf(each) })),
        );
        const python = claims.find(({ claim }) => claim === "existence");
        const commands = await testCommandsOf(reading);
        const looksFurther =
          claims.some(({ claim }) => claim === "more") ||
          !commands.every((each) => isInert(each) || testsExistence(each) || (python && servesPython(each)));
        const first = python ?? commands.find(testsExistence);
        if (!first || looksFurther) return [];
        const message =
          "The tests ask only whether files are there, so any content passes. Read the files, and compare their values.";
        return [{ file: first.file, line: first.line, message }];
      }),
    ),
});
