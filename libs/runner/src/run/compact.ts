import { getOrAdd, type Note, type Trial } from "@benchgate/task";

/**
 * Gives copies of trials that take little memory, for a job holds thousands until it ends. A copy has none of
 * the string pieces that its original was built from, and equal notes are one object.
 */
export function compactor(): (trial: Trial) => Trial {
  const seen = new Map<string, Note>();
  return (trial) => {
    const copy = JSON.parse(JSON.stringify(trial)) as Trial;
    copy.warnings = copy.warnings.map((note) => getOrAdd(seen, JSON.stringify(note), () => note));
    return copy;
  };
}
