import type { ExecResult } from "@benchgate/registry";
import { describe, expect, it } from "vitest";
import { describeWith, engine } from "#test/needs";
import { startSandbox, testServices } from "../test/sandboxes.js";
import { nodeMount, withNode } from "./node.js";

const { signal } = new AbortController();

/** Gives the result of Node with these arguments, and every command that it took. */
async function node(services, real, args, user?) {
  const commands: string[][] = [];
  const sandbox = { ...real, exec: (request) => (commands.push(request.command), real.exec(request)) };
  const run = (program) => sandbox.exec({ command: [program, ...args], user });
  const result = await withNode<ExecResult>(services, {
    sandbox,
    signal,
    run,
    ran: ({ stdout }) => stdout !== "",
  });
  return { ...result, commands };
}

describeWith([engine], "Node in a sandbox", () => {
  describe.each([
    ["local", "debian"],
    ["local", "busybox"],
    ["docker", "busybox"],
  ] as const)("on %s with %s", (provider, image) => {
    it("runs for any user, starts itself again, and passes on no library path", async () => {
      const services = testServices();
      const umask = process.umask(0o077);
      const mount = await nodeMount(services).finally(() => process.umask(umask));
      const sandbox = await startSandbox(services, provider, image, { mounts: [mount] });

      const script = `const { execFileSync } = require("child_process");
        console.log(execFileSync(process.execPath, ["-p", "os.userInfo().username + process.execArgv.length"]) + "");
        console.log(execFileSync("env") + "")`;
      process.umask(0o077);
      const { stdout, stderr, commands } = await node(services, sandbox, ["-e", script], "agent").finally(
        () => process.umask(umask),
      );

      expect(commands).toHaveLength(1);
      expect(stderr).toBe("");
      expect(stdout).toMatch(/^agent2\n/);
      expect(stdout).toContain("PATH=");
      expect(stdout).not.toMatch(/LD_|benchgate\/node/);
    });
  });

  it("falls back on the image's Node, and says what to do where there is none", async () => {
    const services = testServices();
    const sandbox = await startSandbox(services, "local", "busybox");
    await expect(node(services, sandbox, [])).rejects.toMatchObject({
      kind: "node-unavailable",
      owner: "infrastructure",
      message: expect.stringContaining("Install Node in the image"),
    });

    await sandbox.upload([
      { kind: "content", target: "/bin/node", content: "#!/bin/sh\necho own", mode: 0o755 },
    ]);
    expect(await node(services, sandbox, [])).toMatchObject({ stdout: "own\n" });
  });

  it("does not run a script again that failed on a sound Node", async () => {
    const services = testServices();
    const sandbox = await startSandbox(services, "local", "busybox", { mounts: [await nodeMount(services)] });
    const { exitCode, commands } = await node(services, sandbox, ["-e", "process.exit(3)"]);
    expect(exitCode).toBe(3);
    expect(commands.map(([, first]) => first)).toEqual(["-e", "--version"]);
  });
});
