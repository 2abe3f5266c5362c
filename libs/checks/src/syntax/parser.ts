import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Language, Parser, type Node } from "web-tree-sitter";

export type Grammar = "bash" | "python";

/** Set by the build: where it puts the grammars, as seen from this module. Their packages are not installed with ours. */
declare const BENCHGATE_GRAMMARS: string | undefined;

// The parser takes quadratic time on some broken input, with which a pull request could stall the gate.
// These limits, in microseconds of CPU time, are several times what sound code takes.
const TIME_PER_TEXT = 500_000;
const TIME_PER_CHARACTER = 5;
/** How much is read of a text that goes over the time limit. */
const START_LENGTH = 2000;

const runtime = Parser.init();
const parsers: Partial<Record<Grammar, Promise<Parser>>> = {};

async function load(grammar: Grammar): Promise<Parser> {
  const file = `tree-sitter-${grammar}.wasm`;
  const path =
    typeof BENCHGATE_GRAMMARS === "undefined"
      ? createRequire(import.meta.url).resolve(`tree-sitter-${grammar}/${file}`)
      : fileURLToPath(new URL(BENCHGATE_GRAMMARS + file, import.meta.url));
  await runtime;
  return new Parser().setLanguage(await Language.load(path));
}

/**
 * V8 would spend a second on optimising the Bash grammar's huge lexer, and the process could not exit before that.
 * WebAssembly functions that first run within `work` are never optimised. The process's others are left alone.
 */
function withoutOptimizer<T>(work: () => T): T {
  setFlagsFromString("--wasm-tier-up-filter=0");
  try {
    return work();
  } finally {
    setFlagsFromString("--wasm-tier-up-filter=-1");
  }
}

/** Parses a text, and frees its tree once `read` returns. A syntax error becomes a node of the tree. */
export async function withTree<T>(grammar: Grammar, text: string, read: (root: Node) => T): Promise<T> {
  const parser = await (parsers[grammar] ??= load(grammar));
  const deadline = process.cpuUsage().user + TIME_PER_TEXT + TIME_PER_CHARACTER * text.length;
  const tree = withoutOptimizer(() =>
    parser.parse(text, null, { progressCallback: () => process.cpuUsage().user > deadline }),
  );
  if (!tree) {
    parser.reset();
    return withTree(grammar, text.slice(0, Math.min(START_LENGTH, text.length / 2)), read);
  }
  try {
    return read(tree.rootNode);
  } finally {
    tree.delete();
  }
}
