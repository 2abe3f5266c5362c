import { join } from "node:path";
import { createLocks } from "@benchgate/git-runner";
import type { ImageSource } from "@benchgate/registry";
import type { SandboxSubject } from "@benchgate/testing";
import { localSandbox } from "../src/local/index.js";

export const HOST: ImageSource = { kind: "named", name: "some-image:1" };

export const isRoot = () => process.geteuid?.() === 0;

export const providerAt = async (home: string) =>
  localSandbox.create({ home, env: {}, locks: createLocks() }, undefined);

/** Its home has the characters that mount options and fstab treat specially. */
export async function localSubject(folder: string, base: ImageSource): Promise<SandboxSubject> {
  const home = join(folder, "a home, with: odd\\ #names");
  const otherUser = base.kind === "root" ? "agent" : "nobody";
  return {
    provider: await providerAt(home),
    laterProvider: await providerAt(home),
    base,
    otherUser: isRoot() ? otherUser : null,
    keepsDetached: true,
    copiesExactly: true,
  };
}
