import { configSchema } from "@benchgate/config";
import { Registry, type SandboxProvider, type Services } from "@benchgate/registry";
import { infrastructureError } from "@benchgate/task";
import { describe, expect, it } from "vitest";
import { chooseSandbox } from "./choose-sandbox.js";

/** Chooses on a machine where `local` works. The providers are stand-ins, so that no real socket is tried. */
async function choose({ sandbox = "auto", foreign = false, engine = false, env = {} }) {
  const services = { env } as Services;
  const provider = (name: string, works: boolean) => {
    const probe = () =>
      works ? Promise.resolve() : Promise.reject(infrastructureError("engine-unreachable", "No engine."));
    return { name, description: "", create: () => ({ probe }) as unknown as SandboxProvider };
  };
  const sandboxes = [provider("docker", engine), provider("local", true)];
  const registry = new Registry([{ name: "stand-ins", apiVersion: 1, sandboxes }], services);
  const events: unknown[] = [];
  const context = { registry, services, onEvent: (event: unknown) => events.push(event) };
  return [await chooseSandbox(configSchema.parse({ sandbox }), foreign, context), events.length];
}

describe("the choice of a sandbox", () => {
  it("is docker wherever an engine answers", async () => {
    expect(await choose({ engine: true, foreign: true })).toEqual(["docker", 0]);
  });

  it("falls back to local for the user's own tasks, with a notice", async () => {
    expect(await choose({ env: { DOCKER_HOST: "" } })).toEqual(["local", 1]);
  });

  it("refuses other people's tasks with no engine, unless local is named", async () => {
    await expect(choose({ foreign: true })).rejects.toMatchObject({
      kind: "no-sandbox",
      message: expect.stringContaining("-e local") as string,
    });
    expect(await choose({ foreign: true, sandbox: "local" })).toEqual(["local", 0]);
  });

  it.each(["DOCKER_HOST", "DOCKER_CONTEXT"])("is an error if the engine of %s is dead", async (name) => {
    await expect(choose({ env: { [name]: "dead" } })).rejects.toMatchObject({ kind: "engine-unreachable" });
  });
});
