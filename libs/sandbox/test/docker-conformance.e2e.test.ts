import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { SandboxProvider } from "@benchgate/registry";
import { type SandboxSubject, sandboxConformance } from "@benchgate/testing";
import { afterAll, beforeAll, expect, it } from "vitest";
import { describeWith, engine } from "#test/needs";
import { BUSYBOX, DEBIAN, isPodman, newProvider, removeBuilt } from "./docker-subject.js";

const built: string[] = [];
afterAll(() => removeBuilt(built));

function subjectOn(base: SandboxSubject["base"]): SandboxSubject {
  const provider = newProvider();
  const image = provider.image.bind(provider);
  provider.image = async (request) => {
    const made = await image(request);
    built.push(made.id);
    return made;
  };
  return {
    provider,
    laterProvider: newProvider(),
    base,
    otherUser: "agent",
    keepsDetached: true,
    copiesExactly: true,
  };
}

/** The suite expects commands to run as root unless it names a user. */
function defaultToRoot(provider: SandboxProvider) {
  const start = provider.start.bind(provider);
  provider.start = async (spec) => {
    const sandbox = await start(spec);
    const exec = sandbox.exec.bind(sandbox);
    sandbox.exec = (request) => exec({ ...request, user: request.user ?? "root" });
    return sandbox;
  };
}

const isBuild = ({ name }: { name: string }) => name.startsWith("build:");

/** How an engine builds does not depend on the base image, so those cases run only on Debian. */
function itConformsApartFromBuilds(subject: () => SandboxSubject) {
  for (const { name, appliesTo, run } of sandboxConformance.filter((each) => !isBuild(each))) {
    it.concurrent(name, ({ skip }) => (appliesTo(subject()) ? run(subject()) : skip()));
  }
}

/** Such a case still runs and must fail, so that the list cannot go stale. */
const exceptions: Record<string, string> =
  engine.met() && (await isPodman())
    ? {
        "build: an aborted step does not outlive its run on this machine":
          "Podman lets a step run to its end",
      }
    : {};

describeWith([engine], "the docker provider on Debian", () => {
  const subject = subjectOn({ kind: "named", name: DEBIAN });
  itConformsApartFromBuilds(() => subject);
  for (const { name, appliesTo, run } of sandboxConformance.filter(isBuild)) {
    const reason = exceptions[name];
    it(reason ? `${name} (known to fail: ${reason})` : name, async ({ skip }) => {
      if (!appliesTo(subject)) skip();
      await (reason ? expect(run(subject)).rejects.toThrow() : run(subject));
    });
  }
});

describeWith([engine], "the docker provider on BusyBox", () => {
  const subject = subjectOn({ kind: "named", name: BUSYBOX });
  itConformsApartFromBuilds(() => subject);
});

describeWith([engine], "the docker provider on an image with a USER and an ENTRYPOINT", () => {
  let subject: SandboxSubject;
  beforeAll(() => {
    const context = mkdtempSync(join(process.env.HOME!, "context-"));
    const dockerfile = join(context, "Dockerfile");
    writeFileSync(dockerfile, `FROM ${BUSYBOX}\nUSER agent\nENTRYPOINT ["false"]\nCMD ["unused"]\n`);
    subject = subjectOn({ kind: "dockerfile", context, dockerfile, parents: {} });
    defaultToRoot(subject.provider);
  });
  itConformsApartFromBuilds(() => subject);
});
