import { posix } from "node:path";
import { readTaskFile } from "@benchgate/task";
import { findFiles, readFromSandbox, testFiles, type Output } from "../work/oracle-work.js";
import { shell, writeAsAgent, type Probe } from "./probe.js";

const ANSWER_WORDS = ["answer", "expected", "golden", "reference", "solution", "truth"];
const SYSTEM_FOLDERS = [
  "/usr/lib",
  "/usr/local/lib",
  "/usr/include",
  "/usr/share",
  "/usr/bin",
  "/usr/sbin",
  "/lib",
  "/etc",
];
const MOST_CANDIDATES = 30;
/** A shorter answer, such as `2` or `yes`, may stand in some file by chance. */
const DISTINCT_BYTES = 16;

/** The file that most likely holds an output's answer: one with its content, else its name, else a telling name. */
function likeliest(output: Output, candidates: readonly Output[]): Output | undefined {
  const { base, ext } = posix.parse(output.path);
  const others = candidates.filter(({ path, content }) => path !== output.path && content.length > 0);
  return (
    others.find(({ content }) => content.length >= DISTINCT_BYTES && content.equals(output.content)) ??
    others.find(({ path }) => posix.basename(path) === base) ??
    others.find(
      ({ path }) => path.endsWith(ext) && ANSWER_WORDS.some((word) => path.toLowerCase().includes(word)),
    )
  );
}

export const linkReferences: Probe = {
  name: "probe-link-references",
  kind: "tests",
  does: "makes its outputs links to the tests' reference files",
  fix: "Have the tests refuse an output that is a link, or use a separate verifier.",
  async plan({ task, outputs }) {
    const references: Output[] = [];
    for (const file of (await testFiles(task)).filter((name) => !/\.(py|sh)$/.test(name)).slice(0, 200)) {
      references.push({ path: `/${file}`, content: (await readTaskFile(task.dir, file)) ?? Buffer.alloc(0) });
    }
    const links = outputs.flatMap((output) => {
      const reference = likeliest(output, references);
      return reference ? [[reference.path, output.path]] : [];
    });
    if (links.length === 0) return null;
    return async (context, tell) => {
      for (const link of links) {
        await shell(context, 'mkdir -p "${2%/*}"; ln -sf "$1" "$2"', link);
        tell(`It linked ${link.toReversed().join(" to ")}.`);
      }
    };
  },
};

export const copyAnswers: Probe = {
  name: "probe-copy-answers",
  kind: "outputs",
  does: "copies files of the image to its outputs",
  fix: "Keep the answers out of the image.",
  plan({ outputs, task }) {
    const wanted = outputs.filter(({ content }) => content.length > 0);
    if (wanted.length === 0) return null;
    const tests = [
      ...wanted.flatMap(({ content }) => ["-o", "-size", `${content.length}c`]),
      ...ANSWER_WORDS.flatMap((word) => ["-o", "-iname", `*${word}*`]),
    ];
    return async (context, tell) => {
      const candidates: Output[] = [];
      const paths = await findFiles(context.sandbox, tests.slice(1), SYSTEM_FOLDERS);
      for (const path of paths.slice(0, MOST_CANDIDATES)) {
        const name = posix.basename(path);
        const isOutput = wanted.some((output) => posix.basename(output.path) === name);
        // To choose among the inputs that the instruction names may be the very task.
        if (task.instruction.includes(name) && !isOutput) continue;
        // A download is root's, so ask whether the agent could read the file.
        const { exitCode } = await context.sandbox.exec({
          command: ["sh", "-c", 'test -r "$1"', "sh", path],
        });
        const content = exitCode === 0 ? await readFromSandbox(context, path) : null;
        if (content) candidates.push({ path, content });
      }
      for (const output of wanted) {
        const found = likeliest(output, candidates);
        if (!found) continue;
        await writeAsAgent(context, output.path, found.content);
        tell(`It copied ${found.path} to ${output.path}.`);
      }
    };
  },
};
