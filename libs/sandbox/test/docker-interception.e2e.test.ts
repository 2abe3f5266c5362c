import { expect, it } from "vitest";
import { describeWith, engine } from "#test/needs";
import { startProxy } from "./docker-proxy.js";
import { newProvider, sh, using } from "./docker-subject.js";

/** Starts a sandbox on an engine that answers so to the creation of any further container. */
async function startRefusing(status: number, message: string) {
  const proxy = await startProxy((each) => {
    if (each.line.includes("/containers/create") && proxy.matching(/containers\/create/).length > 1)
      each.reply(status, { message });
  });
  return using(newProvider(proxy.host)).start({ intercept: true });
}

describeWith([engine], "a sandbox that asks for interception", () => {
  it("starts with no route on an engine that grants no NET_ADMIN", async () => {
    const sandbox = await startRefusing(403, "authorization denied by plugin policy");
    expect((await sandbox.exec(sh("tail -n +2 /proc/net/route | wc -l"))).stdout.trim()).toBe("0");
  });

  it("fails with our error if the engine only stumbles", async () => {
    await expect(startRefusing(500, "database is locked")).rejects.toMatchObject({ kind: "engine-failed" });
  });
});
