import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { defineCheck, definePlugin, tokens } from "@benchgate/registry";
import { Jobs, Runs, SandboxChooser } from "@benchgate/runner";
import { executorToken, TrialRecord } from "@benchgate/trial";
import { ContainerModule } from "inversify";
import { describe, expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { createInstance } from "../instance.js";
import { withCall } from "./call.js";
import { createContainer, withOwnRegistry, withVariables } from "./compose.js";

const instanceOf = (env = {}) => createContainer({ home: tempFolder(), cwd: tempFolder(), env });

describe("the container", () => {
  it("runs a job with a rebound executor, and no sandbox", async () => {
    const failure = { owner: "task", kind: "made-up", message: "From the stand-in." };
    const executor = {
      images: async () => [],
      tags: async () => new Map(),
      run: async ({ identity }) => new TrialRecord(identity).failed(failure),
    };
    const chooser = { prepare: async () => "local" };
    const overrides = new ContainerModule(({ rebind }) => {
      rebind(executorToken).toConstantValue(executor);
      rebind(SandboxChooser).toConstantValue(chooser);
    });
    const benchgate = createInstance({ cwd: tempFolder(taskFiles()), home: tempFolder() }, [overrides]);
    const { trials } = await benchgate.run({ path: ".", jobsDir: tempFolder() });
    expect(trials.map(({ error }) => error)).toEqual([failure]);
  });

  it.each([
    ["ends", () => undefined],
    ["throws", () => Promise.reject(new Error("on purpose"))],
  ])("removes a run's scratch folder and lease when its work %s", async (_how, end) => {
    const instance = await instanceOf();
    let existed = false;
    await withCall(instance, {}, (call, control) =>
      call.get(Runs).with(control, async ({ scratchDir }) => {
        existed = existsSync(scratchDir);
        return end();
      }),
    ).catch((error) => expect(error.message).toBe("on purpose"));
    expect([existed, readdirSync(join(instance.get(tokens.services).home, "live"))]).toEqual([true, []]);
  });

  it("keeps one call's plugins and services from the next", async () => {
    const instance = await instanceOf();
    const own = withOwnRegistry(instance);
    const check = defineCheck({ name: "mine", description: "", create: () => ({ run: () => [] }) });
    own.get(tokens.registry).add(definePlugin({ name: "mine", apiVersion: 1, checks: [check] }));
    const hasMine = (container) =>
      container
        .get(tokens.registry)
        .list("checks")
        .some(({ name }) => name === "mine");
    expect([hasMine(own), hasMine(instance)]).toEqual([true, false]);
    expect(own.get(Jobs)).not.toBe(instance.get(Jobs));
  });

  it("gives a job's key to the gateway, and not to its trials or the instance", async () => {
    const instance = await instanceOf();
    const job = withVariables(instance, {}, { OPENAI_API_KEY: "made-up" });
    const keyIn = (container) =>
      container.get(tokens.gateway).credential({ api: "openai", credentials: ["OPENAI_API_KEY"] })?.value;
    expect([keyIn(job), keyIn(instance), job.get(tokens.services).env]).toEqual(["made-up", undefined, {}]);
  });
});
