import { filesIn, readSources } from "../files.js";
import { oncePerTask } from "../once.js";
import { inlineCode } from "../shell/commands.js";
import { testCommandsOf } from "../shell/scripts.js";
import { readPython, type Python } from "./statements.js";

export interface Module extends Python {
  file: string;
  line: number;
}

/** The Python under tests/, and that which test.sh holds. */
export const testModulesOf = oncePerTask(async (reading): Promise<Module[]> => {
  const files = (await filesIn(reading, "tests")).filter((file) => file.endsWith(".py"));
  const inline = (await testCommandsOf(reading)).flatMap((command) => {
    const code = command.name === "python" ? inlineCode(command) : undefined;
    return code ? [{ file: command.file, text: code.body, line: code.line }] : [];
  });
  const sources = (await readSources(reading, files)).map(({ file, text }) => ({ file, text, line: 1 }));
  const modules: Module[] = [];
  for (const { file, text, line } of [...sources, ...inline])
    modules.push({ file, line, ...(await readPython(text, line)) });
  return modules;
});
