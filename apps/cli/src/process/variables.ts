/** Asks at the terminal whether other people's tasks may read these variables. */
export async function confirmVariables(names: readonly string[], signal: AbortSignal): Promise<boolean> {
  const [{ createInterface }, { printable }] = await Promise.all([
    import("node:readline"),
    import("./libraries.js"),
  ]);
  const list = names.map((name) => `  ${printable(name)}\n`).join("");
  process.stderr.write(`Other people's tasks ask for these variables of yours:\n${list}Give them? [y/N] `);
  for await (const answer of createInterface({ input: process.stdin, signal }))
    return /^\s*y(es)?\s*$/i.test(answer);
  return false;
}
