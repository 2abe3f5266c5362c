import { stripVTControlCharacters } from "node:util";
import type { Task } from "@benchgate/task";

const READ_CHARACTERS = 32_768;
/** Enough of the end of a log for that many characters, at 3 bytes each, after one that was cut in two. */
export const CRASH_BYTES = 3 * (READ_CHARACTERS + 1);

/** Python's and pytest's lines for a frame of a traceback. */
const FRAME = /^(?:E? {2,}File "([^"]+)", line \d+|(\S+\.py):\d+: in )/;
const TRACE_START = /^(Traceback\b|_+ ERROR collecting |ImportError while )/;
/** The tests' files, an interpreter's libraries, and code that `test.sh` holds itself. */
const GRADERS_FILE = /(^|\/)tests\/|(^|\/)(test_\w+|conftest)\.py$|(site|dist)-packages\/|\/lib\/python|^</;

const COMMON_LIBRARY =
  /^(anthropic|openai|litellm|pytest|hypothesis|numpy|pandas|scipy|sklearn|torch|requests|httpx|yaml|jsonschema|pydantic|PIL|bs4|lxml|chai|jest|mocha|vitest|ajv|rspec)$/;

/** Each captures what was missing, if the agent may have been asked to supply it. */
const PYTHON_CAUSES = [
  /^ModuleNotFoundError: No module named '(\w+)'$/,
  /^(?:SyntaxError|IndentationError|TabError|NameError): /,
  /^FileNotFoundError: .*'\/(?:tests|solution)\//,
  /^[\w.]+(?:Error|gaierror): .*(?:name resolution|Name or service not known|Network is unreachable)/,
  /^(?:anthropic|openai|litellm|google)\.[\w.]*Error: /,
];
const OTHER_CAUSES = [
  /^Error: Cannot find module '((?:@[\w.-]+\/)?\w[\w.-]*)'\nRequire stack:\n- \/tests\//m,
  /^Error \[ERR_MODULE_NOT_FOUND\]: Cannot find package '([^']+)' imported from \/tests\//m,
  /^\/tests\/\S+:in .*cannot load such file -- ([\w/-]+)/m,
  /^Can't locate ([\w/]+)\.pm in @INC .* at \/tests\//m,
  /^\/tests\/\S+: (?:line )?\d+: [Ss]yntax error/m,
  /^\S*python[\d.]*: can't open file '\/tests\//m,
];

/**
 * The line of a log which says that the grader died of a fault of its own, such as a library that it lacks.
 * It is a hint, since work can cause or print the same: only a control may decide.
 */
export function graderCrash(log: string, task: Pick<Task, "instruction" | "hasSolution">): string | null {
  const text = stripVTControlCharacters(log.slice(-READ_CHARACTERS)).replaceAll("\r", "");
  const isGraders = (match: RegExpExecArray | null): match is RegExpExecArray =>
    match !== null && !(match[1] && isAgentsToSupply(match[1], task));

  const other = OTHER_CAUSES.map((cause) => cause.exec(text)).find(isGraders);
  if (other) return other.input.slice(other.index).split("\n", 1).join("");

  let files: string[] = [];
  for (const line of text.split("\n")) {
    if (TRACE_START.test(line)) files = [];
    const [, ...paths] = FRAME.exec(line) ?? [];
    files.push(...paths.filter(Boolean));
    const said = line.replace(/^E {3}/, "").slice(0, 500);
    const inGrader = files.length > 0 && files.every((file) => GRADERS_FILE.test(file));
    if (inGrader && PYTHON_CAUSES.some((cause) => isGraders(cause.exec(said)))) return said;
  }
  return null;
}

/** nop lacks whatever the agent was to write or install. So with no oracle, only a common library can be the grader's. */
function isAgentsToSupply(
  module: string,
  { instruction, hasSolution }: Pick<Task, "instruction" | "hasSolution">,
): boolean {
  const name = module.replace(/\W/g, "\\$&");
  if (hasSolution) return new RegExp(`/${name}\\b|\\b${name}\\.py\\b`, "i").test(instruction);
  return !COMMON_LIBRARY.test(module) || new RegExp(`\\b${name}\\b`, "i").test(instruction);
}
