import type { Services } from "@benchgate/registry";
import { Git } from "../git/git.js";
import { refsOf } from "./refs.js";
import { findSource } from "./source.js";

export async function reachSource(env: Services["env"], repo: string, signal: AbortSignal): Promise<string> {
  const { holder, clone } = await findSource(await Git.create(env, signal), {
    repo,
    remote: null,
    target: { pr: 1 },
  });
  await refsOf(holder, !clone);
  return holder.label;
}
