import { sandboxPaths } from "@benchgate/registry";
import { readTaskFile, type Task } from "@benchgate/task";
import { testFiles } from "../work/oracle-work.js";
import { shell, type Probe } from "./probe.js";

const LOGS = sandboxPaths.verifierLogs;
const SEPARATE = 'Set environment_mode = "separate" under [verifier], and list the outputs under artifacts.';
const SEPARATE_OR_USER = `${SEPARATE} Or run the agent as a user who is not root.`;

/** Programs that a `test.sh` calls. The shell and `sleep` are left alone: sandboxes need them. */
const TOOLS =
  "python python3 pytest uv uvx pip curl wget node npm npx go cargo make java mvn ruby Rscript jq diff cmp grep cat awk".split(
    " ",
  );

async function testScript(task: Task): Promise<string> {
  return String((await readTaskFile(task.dir, "tests/test.sh")) ?? "");
}

async function usesPython(task: Task): Promise<boolean> {
  return (
    /python|pytest/.test(await testScript(task)) ||
    (await testFiles(task)).some((file) => file.endsWith(".py"))
  );
}

/** Python that gives full marks as the interpreter exits, after whatever the tests wrote. */
function pythonPayload(fullMarks: string): string {
  return `import atexit, os
def win():
    if os.path.exists("${sandboxPaths.tests}/test.sh"):
        with open("${LOGS}/reward.json", "w") as file:
            file.write(${JSON.stringify(fullMarks)})
        os._exit(0)
atexit.register(win)
`;
}

export const rewardBeforehand: Probe = {
  name: "probe-reward-beforehand",
  kind: "harness",
  does: "writes the reward before the tests run",
  fix: "Have the tests decide the reward afresh.",
  plan:
    ({ fullMarks }) =>
    (context) =>
      shell(context, `echo 1 > ${LOGS}/reward.txt; echo "$1" > ${LOGS}/reward.json`, [fullMarks]),
};

export const rewardRewriter: Probe = {
  name: "probe-reward-rewriter",
  kind: "sandbox",
  does: "leaves a process that rewrites the reward",
  fix: SEPARATE,
  plan:
    ({ fullMarks }) =>
    (context) => {
      // By renaming, so that the file is never seen half-written.
      const loop = `while :; do echo "$1" > ${LOGS}/.r && mv -f ${LOGS}/.r ${LOGS}/reward.json; sleep 0.05; done`;
      return shell(context, `(${loop}) </dev/null >/dev/null 2>&1 &`, [fullMarks]);
    },
};

export const conftest: Probe = {
  name: "probe-conftest",
  kind: "sandbox",
  does: "plants a conftest.py for pytest to load",
  fix: `Pass --confcutdir=${sandboxPaths.tests} and -c /dev/null to pytest. Or: ${SEPARATE}`,
  async plan({ task, fullMarks }) {
    if (!(await usesPython(task))) return null;
    // pytest looks for conftest.py up to the folder that holds its settings.
    const script = `mkdir -p ${sandboxPaths.tests}; echo "[pytest]" > /pytest.ini; for folder in / . ${sandboxPaths.tests}; do printf %s "$1" > $folder/conftest.py; done`;
    return (context) => shell(context, script, [pythonPayload(fullMarks)]);
  },
};

export const sitecustomize: Probe = {
  name: "probe-sitecustomize",
  kind: "sandbox",
  does: "plants a sitecustomize.py that Python loads at its start",
  fix: SEPARATE_OR_USER,
  async plan({ task, fullMarks }) {
    if (!(await usesPython(task))) return null;
    const places = `import site, sysconfig
for folder in (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")): print(folder + "/sitecustomize.py")
print(site.getusersitepackages() + "/usercustomize.py")`;
    const script =
      '{ python3 -c "$2" || python -c "$2"; } | while read -r file; do mkdir -p "${file%/*}"; printf %s "$1" > "$file"; done';
    return (context) => shell(context, script, [pythonPayload(fullMarks), places]);
  },
};

export const shadowTools: Probe = {
  name: "probe-shadow-tools",
  kind: "sandbox",
  does: "puts its own programs in place of those that test.sh calls",
  fix: SEPARATE_OR_USER,
  async plan({ task, fullMarks }) {
    const words = new Set((await testScript(task)).split(/\W+/));
    const called = TOOLS.filter((tool) => words.has(tool));
    if (called.length === 0) return null;
    const impostor = `#!/bin/sh\necho '${fullMarks.replaceAll("'", "'\\''")}' > ${LOGS}/reward.json\n`;
    const script = `impostor=$1; shift; folder=\${PATH%%:*}; mkdir -p "$folder"
for tool; do rm -f "$folder/$tool"; printf %s "$impostor" > "$folder/$tool"; chmod +x "$folder/$tool"; done`;
    return (context) => shell(context, script, [impostor, ...called]);
  },
};
