import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { bash, dockerfile, rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith } from "#test/needs";
import { stepTask } from "#test/step-tasks";

const BAKE = "mkdir -p /tests/data && echo 1 > /tests/data/edited && echo 2 > /tests/data/removed";
const MEDDLE =
  "echo 9 > /tests/data/edited; rm /tests/data/removed; touch /tests/conftest.py /tests/data/new";
const INTACT = '[ "$(cat /tests/data/* | xargs) $(ls /tests/ /tests/data | wc -w)" = "1 2 6" ]';
const baked = { "environment/Dockerfile": dockerfile(`RUN ${BAKE}`) };
const meddled = { "solution/solve.sh": bash(MEDDLE), "tests/test.sh": rewardIf(INTACT) };

const VARIANTS = {
  "a folder of the image": baked,
  "a link of the image": {
    "environment/Dockerfile": dockerfile(`RUN mkdir /opt/tests && ln -s /opt/tests /tests && ${BAKE}`),
  },
  "made by the entrypoint": {
    "environment/Dockerfile": dockerfile(`ENTRYPOINT ["sh", "-c", "${BAKE} && exec \\"$@\\"", "sh"]`),
  },
  "replaced by a link": { ...baked, "solution/solve.sh": bash("rm -r /tests; ln -s /app /tests") },
  "a separate verifier's": { ...baked, "task.toml": '[verifier]\nenvironment_mode = "separate"\n' },
};

for (const { sandbox, needs } of providers) {
  describeWith(needs, `fixtures in /tests on ${sandbox}`, () => {
    it("are as they were before the agent, whose own files there are gone", async () => {
      const volume = { "environment/Dockerfile": dockerfile(`RUN ${BAKE}\nVOLUME /tests/data`) };
      const variants = Object.entries({ ...VARIANTS, ...(sandbox === "docker" && { "a volume": volume }) });
      const tasks = variants.map(([name, files]) =>
        taskFiles({ ...meddled, ...files }, `tasks/${name.replace(/\W/g, "-")}`),
      );
      const added = {
        "workdir/setup.sh": "echo 3 > /tests/data/third",
        "tests/test.sh": rewardIf('[ "$(cat /tests/data/* | xargs)" = "1 2 3" ]'),
      };
      const steps = stepTask({ one: meddled, two: meddled, three: added }, baked, "tasks/steps");
      const cwd = tempFolder(Object.assign(steps, ...tasks));
      const { trials } = await createBenchgate({ cwd }).run({ path: "tasks", sandbox, retries: 0 });
      expect(trials).toHaveLength(variants.length + 1);
      expect(trials.filter(({ reward }) => reward !== 1).map(({ task, error }) => [task, error])).toEqual([]);
    });

    it("are the image's in an audit's trials from a snapshot", async () => {
      const files = {
        ...baked,
        "solution/solve.sh": bash(`${MEDDLE}; echo 42 > answer.txt`),
        "tests/test.sh": rewardIf(`${INTACT} && grep -x 42 answer.txt`),
      };
      const config = { "benchgate.yaml": "audit: { repeats: 1, probes: false, mutants: 1 }\n" };
      const cwd = tempFolder({ ...taskFiles(files, "task"), ...config });
      const { tasks } = await createBenchgate({ cwd }).audit({ path: "task", sandbox });
      expect(tasks[0].mutants).toMatchObject({ total: 1, notApplicable: null });
    });
  });
}
