import { posix } from "node:path";
import { defineCheck } from "@benchgate/registry";
import type { Artifact } from "@benchgate/task";
import { brief } from "../problems.js";
import { settingsCheck } from "../settings.js";
import { isWithin, pathFrom } from "../text.js";

const ALWAYS: Artifact = { source: "/logs/artifacts", destination: null, exclude: [] };
const MAX_COMPARED = 100;

const sourceOf = ({ source }: Artifact): string => pathFrom("/", source);
const savedAs = ({ source, destination }: Artifact): string => pathFrom("/", destination ?? source);

/** They do not collide where the first already saves the second's files in the same place. */
function collide(first: Artifact, second: Artifact): boolean {
  const [a, b] = [savedAs(first), savedAs(second)];
  if (!isWithin(a, b) && !isWithin(b, a)) return false;
  const rest = posix.relative(sourceOf(first), sourceOf(second));
  if (!isWithin(sourceOf(second), sourceOf(first)) || posix.join(a, rest) !== b) return true;
  return first.exclude.join("\n") !== (rest === "" ? second.exclude.join("\n") : "");
}

export const artifactOverlap = defineCheck({
  name: "artifact-overlap",
  description: "Two artifacts are saved to the same place",
  create: () =>
    settingsCheck("artifacts", ({ artifacts }) => {
      const listed = artifacts.slice(0, MAX_COMPARED);
      const all = listed.some((each) => sourceOf(each) === ALWAYS.source) ? listed : [ALWAYS, ...listed];
      return all.flatMap((second, index) => {
        const first = all.slice(0, index).find((each) => collide(each, second));
        if (!first) return [];
        return `The artifacts ${brief(first.source)} and ${brief(second.source)} are saved to places that overlap, so one is lost. Give one another destination.`;
      });
    }),
});
