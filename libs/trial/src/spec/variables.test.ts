import { readTask } from "@benchgate/task";
import { expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { variablesOf } from "./variables.js";

it("counts the variables within MCP headers among those that a task reads", async () => {
  const toml = `[[environment.mcp_servers]]
name = "far"
url = "http://127.0.0.1:1/mcp"
headers = { Authorization = "Bearer \${TOKEN}", X-Place = "\${ZONE:-a}/1" }
`;
  const { task } = await readTask(tempFolder(taskFiles({ "task.toml": toml })));
  expect(variablesOf(task, false)).toEqual([
    { name: "TOKEN", hasDefault: false },
    { name: "ZONE", hasDefault: true },
  ]);
});
