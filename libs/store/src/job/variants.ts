import { isDeepStrictEqual } from "node:util";

/** Keys of an entry that name it, or that change no score. */
const IGNORED = ["name", "model_name", "n_concurrent", "concurrency_group", "include_logs", "exclude_logs"];
const LONGEST = 48;

export interface AgentEntry {
  agent: string;
  model: string | null;
  /** The entry in Harbor's keys, with templates in place of its secrets. */
  keys: Readonly<Record<string, unknown>>;
}

/**
 * A name for each of a job's entries that shares its agent and model with one of other settings. It says
 * what differs, as in `max_turns=5`, or is a number where that would be long or unclear.
 */
export function variantsOf(entries: readonly AgentEntry[]): (string | undefined)[] {
  const settings = entries.map(({ keys }) => flatten(keys));
  return entries.map(({ agent, model }, index) => {
    const rivals = settings
      .filter((_, other) => entries[other]?.agent === agent && entries[other].model === model)
      .filter((it, place, all) => all.findIndex((other) => isDeepStrictEqual(it, other)) === place);
    if (rivals.length < 2) return undefined;
    const names = rivals.map((own) => {
      const differing = [...own].filter(([key, value]) =>
        rivals.some((other) => !isDeepStrictEqual(other.get(key), value)),
      );
      return (
        differing.map(([key, value]) => `${key.replace(/^kwargs\./, "")}=${textOf(value)}`).join(",") ||
        "default"
      );
    });
    const place = rivals.findIndex((other) => isDeepStrictEqual(other, settings[index]));
    const clear = new Set(names).size === names.length && names.every((name) => name.length <= LONGEST);
    return clear ? names[place] : `#${place + 1}`;
  });
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value.replace(/\s+/g, " ") : JSON.stringify(value);
}

/** The keys that are set, with those of `kwargs` and `env` one by one. */
function flatten(keys: AgentEntry["keys"]): Map<string, unknown> {
  return new Map(
    Object.entries(keys).flatMap(([key, value]): [string, unknown][] => {
      if (IGNORED.includes(key) || !value || isDeepStrictEqual(value, [])) return [];
      if (key !== "kwargs" && key !== "env") return [[key, value]];
      return Object.entries(value).map(([name, inner]) => [`${key}.${name}`, inner]);
    }),
  );
}
