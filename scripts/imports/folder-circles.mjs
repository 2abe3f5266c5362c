// dependency-cruiser's own rule for folders misses a circle between a folder and its subfolder,
// and one between two folders that runs through their subfolders.

const ENTRY_FILES = ["index.ts", "module.ts", "main.ts"];

/**
 * The two parts of a folder that an import joins, in the deepest folder that holds both files.
 * A part is a subfolder, an entry file, or all the other files together.
 */
function partsOf({ from, to }) {
  const paths = [from.split("/"), to.split("/")];
  const depth = paths[0].findIndex((name, index) => name !== paths[1][index]);
  return paths.map((names) => {
    const folder = names.slice(0, depth).join("/");
    if (depth < names.length - 1) return `${folder}/${names[depth]}/`;
    return `${folder}/${ENTRY_FILES.includes(names[depth]) ? names[depth] : "*"}`;
  });
}

/** The imports of a shortest circle from `start` back to it, or nothing. */
function circleThrough(start, graph) {
  const routes = new Map([[start, []]]);
  for (const [part, route] of routes) {
    for (const [next, example] of graph.get(part) ?? []) {
      if (next === start) return [...route, example];
      if (!routes.has(next)) routes.set(next, [...route, example]);
    }
  }
  return undefined;
}

/** Each circle that a folder is part of, as one `{ from, to }` import for each of its steps. */
export function folderCircles(imports) {
  const graph = new Map();
  for (const example of imports) {
    const [from, to] = partsOf(example);
    if (from !== to) graph.set(from, (graph.get(from) ?? new Map()).set(to, example));
  }
  const circles = [...graph.keys()]
    .filter((part) => part.endsWith("/"))
    .map((folder) => circleThrough(folder, graph))
    .filter(Boolean);
  const keyOf = (circle) => String(circle.map(({ from, to }) => `${from} ${to}`).sort());
  return [...new Map(circles.map((circle) => [keyOf(circle), circle])).values()];
}
