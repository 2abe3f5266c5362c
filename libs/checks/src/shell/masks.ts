// The Bash grammar misreads some sound scripts, so it is given a copy in which those parts are spelt otherwise.
// No offset moves, and words are still taken from the script itself.

interface Heredoc {
  operator: string;
  heredoc: { body: string; line: number };
}

const MAX_DELIMITERS = 50;
/** A syntax error after a pipeline takes memory that grows with the square of the pipeline's length. */
const MAX_PIPES = 2000;
const EXTENDED_GLOB = /[!@+*?]\((?:[^()\n'"`]|"[\w.*-]*"|\([^()\n'"`]*\)){1,200}\)/g;
/** Quoted text and comments are matched only to pass over them. */
const OPENER = /'[^']*'|"[^"]*"|(?:^|\s)#.*|<<<|(<<-?)[ \t]*["'\\]?([\w.-]+)["']?/g;

/** The copy, and the heredocs that it lacks, by the offsets of their operators. */
export function maskScript(text: string, firstLine: number): [string, Map<number, Heredoc>] {
  const [rest, heredocs] = takeHeredocs(text, firstLine);
  let pipes = 0;
  const masked = maskHeredocLines(rest)
    .replace(EXTENDED_GLOB, (glob) => "_".repeat(glob.length))
    // The end of one substitution and the start of the next would be read as an empty one.
    .replace(/(?<!\\)`([ \t]*)`/g, ";$1 ")
    .replace(/(?<![|>])\|(?!\|)/g, (pipe) => (++pipes > MAX_PIPES ? ";" : pipe));
  return [masked, heredocs];
}

/** The grammar loses its place at two heredocs on a line, and at `<<A;` or `<<A>b`. Those become `< A`, with no body. */
function takeHeredocs(text: string, firstLine: number): [string, Map<number, Heredoc>] {
  const heredocs = new Map<number, Heredoc>();
  const lines = text.split("\n");
  const lastAt = new Map(lines.map((line, row) => [line.trim(), row]));
  let offset = 0;
  for (let row = 0; row < lines.length;) {
    const [head, line] = [row, lines[row++] ?? ""];
    const openers = [...line.matchAll(OPENER)].filter((match) => (lastAt.get(match[2] ?? "\n") ?? 0) > head);
    const after = openers[0] ? line.slice(openers[0].index + openers[0][0].length) : "";
    const isMisread = (openers.length > 1 || /^[&|<>)]|;/.test(after)) && !line.endsWith("\\");
    for (const { 1: operator = "", 2: delimiter, index } of openers) {
      const heredoc = { body: "", line: firstLine + row };
      while (row < lines.length) {
        const written = lines[row++] ?? "";
        if (isMisread) lines[row - 1] = " ".repeat(written.length);
        const content = operator === "<<-" ? written.replace(/^\t+/, "") : written;
        if (content.replace(/\r$/, "") === delimiter) break;
        heredoc.body += `${content}\n`;
      }
      if (isMisread) heredocs.set(offset + index, { operator, heredoc });
    }
    if (isMisread)
      lines[head] = line.replace(OPENER, (all, _operator, _delimiter, index: number) =>
        heredocs.has(offset + index) ? all.replace(/<<-?/, ({ length }) => "<".padEnd(length)) : all,
      );
    for (const { length } of lines.slice(head, row)) offset += length + 1;
  }
  return [lines.join("\n"), heredocs];
}

/**
 * The grammar ends a heredoc at any line that starts with its delimiter, as `PYTHONPATH=.` does with `PY`, and takes
 * a first line such as `\documentclass` for an argument. Such starts are masked.
 */
function maskHeredocLines(text: string): string {
  const delimiters = [...new Set(text.match(/(?<=<<-? ?["']?)[A-Z]\w{0,50}/g))]
    .slice(0, MAX_DELIMITERS)
    .join("|");
  if (!delimiters) return text;
  const misread = new RegExp(String.raw`^(?!\t*(?:${delimiters})$)([ \t]*)(?=${delimiters}|\\\w).`, "gm");
  return text.replace(misread, "$1_");
}
