import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type SandboxSubject, sandboxConformance } from "@benchgate/testing";
import { afterAll, beforeAll, describe, it } from "vitest";
import { daytonaNeeds, rootFolder, startDaytona } from "#test/daytona/index";
import { describeWith, long } from "#test/needs";
import { daytonaAt } from "./daytona-subject.js";

/** The cases in which BusyBox's tools differ the most from GNU's. */
const BY_TOOLS = /runs as the user|another user's tree|replace removes|keeps its links|links and FIFOs/;

describeWith(daytonaNeeds, "the daytona provider, against the stand-in", () => {
  let daytona: Awaited<ReturnType<typeof startDaytona>>;
  let home: string;
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), "benchgate-"));
    const registry = { "debian:12": rootFolder("debian"), "busybox:1": rootFolder("busybox") };
    daytona = await startDaytona({ registry, hostNetwork: true });
  });
  afterAll(async () => {
    await daytona.close();
    rmSync(home, { recursive: true, force: true });
  });

  // Most of a case's time is spent waiting for the SDK's next poll, so they run side by side.
  describe.each(["debian:12", "busybox:1"])("on %s", (name) => {
    let subject: SandboxSubject;
    beforeAll(() => {
      const [provider, laterProvider] = [daytonaAt(home, daytona.env), daytonaAt(home, daytona.env)];
      subject = {
        provider,
        laterProvider,
        base: { kind: "named", name },
        otherUser: "agent",
        remote: true,
        keepsDetached: true,
        copiesExactly: true,
      };
    });
    for (const each of sandboxConformance) {
      if (name === "busybox:1" && !long && !BY_TOOLS.test(each.name)) continue;
      it.concurrent(each.name, ({ skip }) => (each.appliesTo(subject) ? each.run(subject) : skip()));
    }
  });
});
