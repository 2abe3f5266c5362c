import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { built, providers, projectRoot } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, namespaces, root } from "#test/needs";

const SOLVE = "echo 42 > /app/answer.txt";

/** Runs a script in which `benchgate` is the CLI and `disk` a small disk that nothing else sees. */
function withSmallDisk(files, script) {
  const cwd = tempFolder({
    ...files,
    "disk/.keep": "",
    "benchgate.yaml": "capacity: { minFreeDiskMb: 0 }\n",
  });
  const prelude = `benchgate() { "${process.execPath}" "${built()}" "$@"; }; mount -t tmpfs -o size=96m tmpfs disk`;
  const env = { ...process.env, BENCHGATE_HOME: join(cwd, "home") };
  const { stderr } = spawnSync("unshare", ["--mount", "bash", "-c", `${prelude}\n${script}`], {
    cwd,
    env,
    encoding: "utf8",
  });
  return (name) => {
    const text = readFileSync(join(cwd, name), "utf8");
    expect(text, stderr).not.toBe("");
    return JSON.parse(text).trials.map(({ error, reward }) => error?.kind ?? reward);
  };
}

const FILLS = taskFiles(
  { "solution/solve.sh": `#!/bin/bash\ncat /dev/zero > big; ${SOLVE}; rm big\n` },
  "task",
);

describeWith([namespaces, root], "a disk that fills during the solution, which then cleans up", () => {
  it("is our error on local", () => {
    const script = "BENCHGATE_HOME=$PWD/disk/home benchgate run -p task -e local -r 0 --json >first.json";
    expect(withSmallDisk(FILLS, script)("first.json")).toEqual(["disk-full"]);
  });
});

describeWith([namespaces, root, ...providers[0].needs], "an engine's disk that does so", () => {
  it("is our error on docker", () => {
    const files = {
      ...FILLS,
      "task/environment/Dockerfile": `FROM ${process.env.BENCHGATE_TEST_BUSYBOX_IMAGE}\nWORKDIR /app\n`,
      "task/solution/solve.sh": FILLS["task/solution/solve.sh"].replace("bash", "sh"),
      "task/tests/test.sh": FILLS["task/tests/test.sh"].replace("bash", "sh"),
    };
    const script = `api() { curl -sf --unix-socket "\${DOCKER_HOST#unix://}" "$@"; }
      api -o image.tar http://engine/images/$BENCHGATE_TEST_BUSYBOX_IMAGE/get
      export BENCHGATE_ENGINE_DIR=$PWD/disk/engine
      trap '${projectRoot}/scripts/engine.sh stop' EXIT
      DOCKER_HOST=$(DOCKER_HOST= ${projectRoot}/scripts/engine.sh start)
      api -T image.tar -X POST http://engine/images/load
      benchgate run -p task -e docker -r 0 --json >first.json`;
    expect(withSmallDisk(files, script)("first.json")).toEqual(["disk-full"]);
  });
});

for (const { sandbox, needs } of providers) {
  describeWith(
    [...needs, namespaces, root],
    `a job's disk that cannot hold the artifacts, on ${sandbox}`,
    () => {
      it("is our error, which resume runs again", () => {
        const solve = `#!/bin/bash\n${SOLVE}; for n in 1 2 3; do head -c 40000000 /dev/zero > /logs/artifacts/$n; done\n`;
        const outcomes = withSmallDisk(
          taskFiles({ "solution/solve.sh": solve }, "task"),
          `benchgate run -p task -e ${sandbox} -r 0 -o disk --job-name j --json >first.json
        mount -o remount,size=900m disk && benchgate resume disk/j --json >second.json`,
        );
        expect([outcomes("first.json"), outcomes("second.json")]).toEqual([["disk-full"], [1]]);
      });
    },
  );
}
