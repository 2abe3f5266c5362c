import { spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { built, projectRoot } from "#test/cli";
import { downloads } from "#test/downloads";
import { describeWith, engine, namespaces, root } from "#test/needs";

describeWith([engine, namespaces, root, downloads], "a sample of the sweep of faults", () => {
  it("scores none of ours, and all of the agents'", { timeout: 400_000 }, () => {
    const args = [join(projectRoot, "test/soak/index.mjs"), "--trials", "28", "--dist", dirname(built())];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
    expect(status, stdout + stderr).toBe(0);
    expect(stdout).toMatch(/became a score: 0 of 1\d\.\n.* left the mean: 0 of 14\./);
  });
});
