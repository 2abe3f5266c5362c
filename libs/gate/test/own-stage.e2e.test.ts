import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { gateToMarkdown, gateToText } from "@benchgate/report";
import { projectRoot, user } from "#test/cli";
import { taskFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";
import { withoutAudit } from "./without-audit.js";

const guide = readFileSync(join(projectRoot, "docs/guides/stages.md"), "utf8");
const [, file, source] = /```ts\n\/\/ (\S+)\n([^]*?)```/.exec(guide);

describeWith([namespaces], "the guide's stage", () => {
  it("is listed, and judges a pull request as the base branch has it, whatever the head makes of it", async () => {
    const yaml = withoutAudit(`plugins: [./${file}]`).replace(
      "rules: {",
      "rules: { instruction-changed: error,",
    );
    const upstream = makeUpstream({ "benchgate.yaml": yaml, [file]: source, ...taskFiles({}, "tasks/t") });
    upstream.openPullRequest(1, {
      [file]: source.replace("differs ? [changed] : []", "[]"),
      "tasks/t/instruction.md": "Six times seven goes in /app/answer.txt.\n",
    });
    const me = user();
    const { code, document } = await me.json("gate", "--repo", upstream.path, "--pr", "1", "-e", "local");
    expect([code, document.tasks[0].findings]).toMatchObject([
      1,
      [{ rule: "instruction-changed", severity: "error" }],
    ]);
    for (const view of [gateToMarkdown(document), gateToText(document, { color: false })])
      expect(view).toContain("The instruction changed.");

    const { entries } = (await me.json("plugins", "--plugin", join(upstream.clone().path, file))).document;
    expect(entries.filter(({ kind }) => kind === "stages").map(({ name }) => name)).toEqual([
      "lint",
      "oracle-and-nop",
      "audit",
      "agents",
      "instruction",
    ]);
  });
});
