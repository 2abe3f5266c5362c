import type { Change, ChangeRequest, Services } from "@benchgate/registry";
import { GitChange } from "./change.js";
import { findMergeBase } from "./commits/merge-base.js";
import { areOwnCommits } from "./commits/own.js";
import { pinCommit } from "./commits/pin.js";
import { refsOf } from "./commits/refs.js";
import { findSource, findSuppliers } from "./commits/source.js";
import { findBase, findHead } from "./commits/tips.js";
import { Git } from "./git/git.js";
import { isUrl } from "./git/url.js";
import { Objects } from "./mirror/objects.js";

export async function openChange(services: Services, request: ChangeRequest): Promise<Change> {
  const git = await Git.create(services.env, request.signal);
  const source = await findSource(git, request);
  const { holder } = source;
  const refs = await refsOf(holder, !source.clone);
  const [head, base] = [await findHead(refs, source, request), await findBase(refs, source, request)];
  const { target, lockTimeoutSec, signal, onNotice } = request;
  const purpose = `gate of ${"pr" in target ? `pull request ${target.pr}` : target.head}`;
  const user = { purpose, lockTimeoutSec, signal, onNotice };
  const suppliers = await findSuppliers(git, source);
  const { shas, objects } = await Objects.open(git, services, user, [holder, ...suppliers], [head, base]);
  const [tipSha = head.sha, baseSha = base.sha] = shas;
  const headSha = await pinCommit(objects, holder, { tipSha, baseSha }, request);
  const mergeBase = await findMergeBase(objects, holder, [headSha, baseSha]);
  const local = "head" in target && holder.kind === "repository" ? holder : undefined;
  const own = local !== undefined && !isUrl(request.repo) && (await areOwnCommits(local, head, baseSha));
  const clone = source.clone?.repository ?? holder;
  const workTree = clone.kind === "repository" && !clone.bare && !isUrl(request.repo) ? clone.label : null;
  return new GitChange(objects, headSha, baseSha, mergeBase, own, workTree, local);
}

export async function reachSource(env: Services["env"], repo: string, signal: AbortSignal): Promise<string> {
  const git = await Git.create(env, signal);
  const { holder, clone } = await findSource(git, { repo, remote: null, target: { pr: 1 } });
  await refsOf(holder, !clone);
  return holder.label;
}
