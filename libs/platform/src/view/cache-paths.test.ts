import { describe, expect, it } from "vitest";
import { withoutCachePaths } from "./cache-paths.js";

const HOME = "/home/a user/.cache/benchgate";
const commit = (digit: string, name = "bench", home = HOME): string =>
  `${home}/tasks/git-0123456789ab-${digit.repeat(40)}/${name}`;

function shown(paths: string[], dataset?: string): string[] {
  return withoutCachePaths(paths.map((taskPath) => ({ taskPath, dataset })))(paths);
}

describe("the paths of a shared report", () => {
  it("are those within the repository or the adapter's data set", () => {
    expect(shown([`${commit("1")}/tasks/a`, commit("2", "single"), "own/b"])).toEqual([
      "tasks/a",
      "single",
      "own/b",
    ]);
    const converted = `${HOME}/tasks/humaneval-0a1b2c3d/humaneval-0`;
    expect(shown([converted], "humaneval")).toEqual(["humaneval-0"]);
    expect(shown(["/srv/tasks/set-0a1b2c3d/a"], "other")).toEqual(["/srv/tasks/set-0a1b2c3d/a"]);
  });

  it("keep tasks apart that have one path in two sources", () => {
    expect(shown([`${commit("1")}/tasks/a`, "tasks/a"])).toEqual(["bench/tasks/a", "tasks/a"]);
    expect(new Set(shown([`${commit("1")}/tasks/a`, `${commit("2")}/tasks/a`])).size).toBe(2);
  });

  it("name the cache in no message or log, wherever the job was started", () => {
    const home = "/home/me/.cache/benchgate";
    const log = `Cannot read ${commit("1", "bench", home)}/tasks/a/x, nor "${home}/runs/1".`;
    for (const stored of [home, ".cache/benchgate"]) {
      const show = withoutCachePaths([{ taskPath: `${commit("1", "bench", stored)}/tasks/a` }]);
      expect(show({ logs: [log] })).toEqual({
        logs: ['Cannot read tasks/a/x, nor "$BENCHGATE_HOME/runs/1".'],
      });
    }
  });
});
