import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { infrastructureError } from "@benchgate/task";
import { Language, Parser, type Node } from "web-tree-sitter";

export type Grammar = "bash" | "python";

/** Set by the build: where it puts the grammars, as seen from this module. Their packages are not installed with ours. */
declare const BENCHGATE_GRAMMARS: string | undefined;

// The parser takes quadratic time on some input, with which a pull request could stall the gate. It then reads the
// text again and again, so the limit is on the chunks that it asks for, which is the same on every machine.
const CHUNK_LENGTH = 256;
const CHUNKS_PER_TEXT = 50_000;
const CHUNKS_PER_CHARACTER = 0.25;
/** How much is read of a text that goes over the limit. */
const START_LENGTH = 2000;
/** For slow work that the count misses. It gives no verdict, since CPU time depends on the machine. */
const MAX_CPU_SECONDS = 60;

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
export async function withTree<T>(
  grammar: Grammar,
  text: string,
  read: (root: Node, isCut: boolean) => T,
): Promise<T> {
  const parser = await (parsers[grammar] ??= load(grammar));
  const deadline = process.cpuUsage().user + MAX_CPU_SECONDS * 1e6;
  let chunksLeft = CHUNKS_PER_TEXT + CHUNKS_PER_CHARACTER * text.length;
  const chunkAt = (index: number): string => {
    chunksLeft--;
    return text.slice(index, index + CHUNK_LENGTH);
  };
  const progressCallback = (): boolean => chunksLeft < 0 || process.cpuUsage().user > deadline;
  const tree = withoutOptimizer(() => parser.parse(chunkAt, null, { progressCallback }));
  if (!tree) {
    parser.reset();
    if (chunksLeft >= 0)
      throw infrastructureError(
        "internal",
        `A ${grammar} script took over ${MAX_CPU_SECONDS} s to parse. Shorten it.`,
      );
    return withTree(grammar, text.slice(0, Math.min(START_LENGTH, text.length / 2)), (root) =>
      read(root, true),
    );
  }
  try {
    return read(tree.rootNode, false);
  } finally {
    tree.delete();
  }
}
