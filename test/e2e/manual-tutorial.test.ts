// The tutorial's commands run in order, from an empty folder, on a machine with no network.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { blocksOf, commandsIn } from "#test/manual/pages";
import { newReader, readerNeeds } from "#test/manual/reader";
import { describeWith } from "#test/needs";

/** What the tutorial's prose says that these lines print. */
const SHOWS: [line: RegExp, output: RegExp][] = [
  [/^benchgate run /, /mean 1/],
  [/^benchgate gate .*\|\|/, /oracle-fails.*exit code 1/s],
  [/^benchgate gate /, /sum.*pass/is],
];

describeWith(readerNeeds, "a reader of the tutorial", () => {
  it("goes from an empty repository to a gated pull request", { timeout: 300_000 }, async () => {
    const lines = blocksOf("tutorial").flatMap(({ page, text }) => commandsIn(page, text));
    const { env, run } = await newReader("");
    const github = makeUpstream(null);
    Object.assign(env, {
      GIT_CONFIG_COUNT: "3",
      ...{ GIT_CONFIG_KEY_0: "user.name", GIT_CONFIG_VALUE_0: "Reader" },
      ...{ GIT_CONFIG_KEY_1: "user.email", GIT_CONFIG_VALUE_1: "reader@example.invalid" },
      GIT_CONFIG_KEY_2: `url.${github.path}.insteadOf`,
      GIT_CONFIG_VALUE_2: "https://github.com/my-org/my-bench.git",
    });
    // The machine has no engine and can pull no image. A short audit saves time.
    const settings = `sandbox: local
images: { "python:3.13-slim": { root: ${join(process.env.BENCHGATE_TEST_ROOTS!, "debian")} } }
audit: { repeats: 1, mutants: 2 }
`;

    let cwd = tempFolder();
    for (const { line } of lines) {
      const output = await run(`cd ${cwd}\n${line}`);
      expect(output, line).toMatch(SHOWS.find(([pattern]) => pattern.test(line))?.[1] ?? "");
      if (line.startsWith("cd ")) cwd = join(cwd, line.slice(3));
      if (line.startsWith("benchgate init --action")) appendFileSync(join(cwd, "benchgate.yaml"), settings);
      if (line.startsWith("git push")) github.git("update-ref", "refs/pull/1/head", "add-sum");
    }
    expect(lines.at(-1)!.line).toMatch("benchgate gate --pr 1");
  });
});
