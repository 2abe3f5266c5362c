import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { createBenchgate } from "./library.js";

describe("the library's options", () => {
  it.each([
    ["run", { path: ".", agents: ["nop"] }, "run: There is no option agents. Did you mean agent?"],
    ["run", { path: ".", attempts: "3" }, "run: attempts must be a number, not a string."],
    ["run", { path: ".", models: [1] }, "run: models must be an array of strings, not this array."],
    [
      "run",
      { path: ".", signal: new AbortController() },
      "run: signal must be an AbortSignal, not an object.",
    ],
    ["run", ".", "run: The options must be an object, not a string."],
    ["check", undefined, "check: paths is missing. Give an array of strings."],
    ["gate", { pr: 1, dryRun: "false" }, "gate: dryRun must be true or false, not a string."],
    ["gate", { pr: 1, ssh: "deploy@host" }, "gate: ssh must be an object, not a string."],
    ["gate", { pr: 1, upstream: { uri: "." } }, "gate: There is no option upstream.uri. Did you mean url?"],
    ["plugins", { toString: 1 }, "plugins: There is no option toString. There are: config, trust."],
  ])("of %s refuse %j, before any work", async (method, options, message) => {
    const cwd = tempFolder();
    await expect(createBenchgate({ cwd, home: "home" })[method](options)).rejects.toMatchObject({
      owner: "usage",
      message,
    });
    expect(readdirSync(cwd)).toEqual([]);
  });

  it("of an instance are checked at once, and its plugins at the first call", async () => {
    expect(() => createBenchgate({ plugin: [] })).toThrow("Did you mean plugins?");
    await expect(createBenchgate({ plugins: [{ name: "mine" }] }).plugins()).rejects.toThrow(
      /"mine".*\n.*\n.*apiVersion/,
    );
  });

  it("may be undefined", async () => {
    const benchgate = createBenchgate({ cwd: tempFolder(taskFiles()), home: undefined });
    expect((await benchgate.check({ paths: ["."], config: undefined, other: undefined })).tasks).toHaveLength(
      1,
    );
  });
});
