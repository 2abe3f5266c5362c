import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, namespaces } from "#test/needs";

const MIB = 1024 ** 2;

describeWith([namespaces], "an agent's logs", () => {
  it("cuts a huge one, keeps both ends, and says so", async () => {
    const scripts = {
      "solution/solve.sh": `#!/bin/bash\necho first; yes noise | head -c ${70 * MIB}; echo last\n`,
      "tests/test.sh": "#!/bin/bash\necho 1 > /logs/verifier/reward.txt\n",
    };
    const benchgate = createBenchgate({ cwd: tempFolder(taskFiles(scripts, "task")) });
    const { jobDir, trials } = await benchgate.run({ path: "task", sandbox: "local", retries: 0 });

    expect(trials[0]).toMatchObject({ status: "scored", reward: 1 });
    expect(trials[0].warnings).toContainEqual({
      kind: "files-omitted",
      message: expect.stringContaining("oracle.txt (cut)"),
    });
    const log = readFileSync(join(jobDir, trials[0].name, "agent/oracle.txt"), "latin1");
    expect(log.length / MIB).toBeCloseTo(64, 2);
    expect([log.slice(0, 6), log.includes("\n[benchgate cut "), log.slice(-5)]).toEqual([
      "first\n",
      true,
      "last\n",
    ]);
  });
});
