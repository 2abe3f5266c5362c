import { readTask } from "@benchgate/task";
import { expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { declaredResources } from "./capacity.js";

it("counts a task's side services, and the Compose file's limits for main over task.toml's", async () => {
  const files = taskFiles({
    "task.toml": "[environment]\ncpus = 1\nmemory_mb = 512\n",
    "environment/docker-compose.yaml": `
services:
  main: { cpus: 2 }
  db: { image: db, cpus: 0.5, mem_limit: "\${DB_MEMORY:-1g}" }
  web: { image: web, deploy: { resources: { limits: { cpus: "\${CPUS}", memory: 256m } } } }
  free: { image: free }
  off: { image: off, cpus: 64, profiles: [debug] }`,
  });
  const reading = await readTask(tempFolder(files));
  const declared = async (variables) =>
    (await declaredResources([{ reading, settings: { variables } }], { DB_MEMORY: "2g" }))({ reading });
  expect(await declared("all")).toEqual({ cpus: 3.5, memoryMb: 512 + 2048 + 256 });
  expect(await declared([])).toEqual({ cpus: 3.5, memoryMb: 512 + 1024 + 256 });
});
