import { readTask } from "@benchgate/task";
import { expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { VERSION } from "../shared/address.js";
import { requirementsOf, requireSuitable } from "./requirements.js";

it("refuses a worker on which a variable that is set here would fall back to its default", async () => {
  const reading = await readTask(
    tempFolder(taskFiles({ "task.toml": '[verifier.env]\nA = "${LEVEL:-1}"\n' })),
  );
  const identity = { agent: "nop", model: null, sandbox: "local" };
  const spec = { identity, reading, settings: { variables: "all", config: {} } };
  const check = async (env, variables) => {
    const workers = [{ name: "w", version: VERSION, sandboxes: {}, variables }];
    const registry = { list: () => [] };
    requireSuitable(workers, await requirementsOf([spec], workers, registry, env, () => undefined));
  };
  await expect(check({ LEVEL: "2" }, [])).rejects.toThrow("start the worker with --allow-variable LEVEL");
  await expect(check({ LEVEL: "2" }, ["LEVEL"])).resolves.toBeUndefined();
  await expect(check({}, [])).resolves.toBeUndefined();
});
