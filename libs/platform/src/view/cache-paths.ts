import type { Trial } from "@benchgate/task";

/** A folder of `BENCHGATE_HOME/tasks`: one commit of a repository, or one conversion by an adapter. */
const FROM_GIT =
  /^(?<home>.*?)(?<folder>tasks\/git-(?<id>[0-9a-f]{12}-[0-9a-f]{7})[0-9a-f]{33,57}\/(?<name>[^/]+))(?:\/|$)/s;
const FROM_ADAPTER = /^(?<home>.*?)(?<folder>tasks\/(?<name>[^/]+)-(?<id>[0-9a-f]{8}))\/[^/]+$/s;

interface Copy {
  home: string;
  folder: string;
  name: string;
  id: string;
}

/**
 * Gives a function that rewrites every text in a value, so that the paths of these trials' tasks are those within their
 * data sets, and the cache's own folder is not named. Tasks that would share a path get their source's name before it.
 */
export function withoutCachePaths(
  trials: readonly Pick<Trial, "taskPath" | "dataset">[],
): <T>(value: T) => T {
  const tasks = new Map(trials.map((trial) => [trial.taskPath, copyOf(trial)]));
  const copies = [
    ...new Map(
      [...tasks.values()].flatMap((copy) => (copy ? [[copy.home + copy.folder, copy]] : [])),
    ).values(),
  ];
  if (copies.length === 0) return (value) => value;

  const labels = [() => "", ({ name }: Copy) => `${name}/`, ({ name, id }: Copy) => `${name}-${id}/`];
  const rewriters = labels.map((label) => rewriterOf(copies, label));
  const rewrite =
    rewriters.find((each) => new Set([...tasks.keys()].map(each)).size === tasks.size) ??
    rewriters.at(-1) ??
    String;
  return <T>(value: T): T =>
    JSON.parse(JSON.stringify(value), (_key, part: unknown) =>
      typeof part === "string" ? rewrite(part) : part,
    ) as T;
}

function copyOf({ taskPath, dataset }: Pick<Trial, "taskPath" | "dataset">): Copy | undefined {
  const fromGit = FROM_GIT.exec(taskPath)?.groups as Copy | undefined;
  const converted = FROM_ADAPTER.exec(taskPath)?.groups as Copy | undefined;
  const isConverted =
    converted && [converted.name, `${converted.name}-${converted.id}`].includes(dataset ?? "");
  return fromGit ?? (isConverted ? converted : undefined);
}

function rewriterOf(copies: readonly Copy[], label: (copy: Copy) => string): (text: string) => string {
  const literal = (text: string): string =>
    text.replace(/[^\w/]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
  // Trials name a home under the current folder by a relative path, and logs by an absolute one.
  const start = (home: string): string =>
    (home.startsWith("/") ? "" : "(?:(?<![\\w.-])/[^\\s\"'<>:]{0,1000}?)?") + literal(home);
  const folders = copies.map((copy) => ({
    copy,
    pattern: new RegExp(`${start(copy.home)}${literal(copy.folder)}(/?)`, "g"),
  }));
  const homes = [...new Set(copies.map(({ home }) => home))].filter((home) => home.length > 1);
  const elsewhere = homes.map((home) => new RegExp(`(?<![\\w./-])${start(home)}`, "g"));
  return (text) => {
    let shown = text;
    for (const { copy, pattern } of folders) {
      if (!shown.includes(copy.folder)) continue;
      shown = shown.replace(pattern, (_all, slash) =>
        slash ? label(copy) : label(copy).slice(0, -1) || copy.name,
      );
    }
    for (const pattern of elsewhere) shown = shown.replace(pattern, () => "$BENCHGATE_HOME/");
    return shown;
  };
}
