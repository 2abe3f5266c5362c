import type { ChangeRequest } from "@benchgate/registry";
import { nearMatches, usageError } from "@benchgate/task";
import { remoteNamesOf } from "../git/repository.js";
import type { Tip } from "../mirror/fetch.js";
import type { Refs } from "./refs.js";
import type { Source } from "./source.js";

const USUAL_BRANCHES = ["main", "master"];

export async function findHead(refs: Refs, { holder }: Source, { target }: ChangeRequest): Promise<Tip> {
  const name = "pr" in target ? `refs/pull/${target.pr}/head` : target.head;
  const tip = await refs.find([name]);
  if (tip) return tip;
  if ("pr" in target) {
    throw usageError(
      "pull-request-unknown",
      `${holder.label} has no pull request ${target.pr} (${name}). ` +
        "Check the number, or choose the repository that it was opened on with --remote or --repo.",
    );
  }
  const fix = await suggest(refs, name, "--head");
  throw usageError("head-unknown", `${holder.label} has no branch, tag or commit "${name}". ${fix}`);
}

export async function findBase(refs: Refs, source: Source, request: ChangeRequest): Promise<Tip> {
  const { holder, clone } = source;
  const { base, remote, target } = request;
  const tracks = holder.kind === "repository" && "head" in target && (!holder.bare || remote !== null);
  const remotes = tracks ? (remote === null ? remoteNamesOf(holder) : [remote]) : [];
  const tracking = (branches: string[]): string[] =>
    remotes.flatMap((name) => branches.map((branch) => `refs/remotes/${name}/${branch}`));

  if (base === null) {
    // The HEAD of a work tree is only what happens to be checked out.
    const branches = USUAL_BRANCHES.map((branch) => `refs/heads/${branch}`);
    const own = holder.kind === "server" || holder.bare ? ["HEAD", ...branches] : branches;
    const tip = await refs.find([...tracking(["HEAD", ...USUAL_BRANCHES]), ...own]);
    if (tip) return tip;
    const message = `Cannot tell the default branch of ${holder.label}. Name the base branch with --base.`;
    throw usageError("base-unknown", message);
  }

  const prefix = clone?.remoteName && `${clone.remoteName}/`;
  const unprefixed = prefix && base.startsWith(prefix) ? [`refs/heads/${base.slice(prefix.length)}`] : [];
  const branch = base === "HEAD" ? [] : [`refs/heads/${base}`];
  const tip = await refs.find([...branch, ...unprefixed, base, ...tracking([base])]);
  if (tip) return tip;
  const fix = await suggest(refs, base, "--base");
  throw usageError("base-unknown", `${holder.label} has no branch "${base}". ${fix}`);
}

async function suggest(refs: Refs, name: string, flag: string): Promise<string> {
  const branches = await refs.branches();
  const near = nearMatches(name, branches);
  if (near.length > 0) return `Did you mean ${near.join(" or ")}?`;
  const some = branches.slice(0, 5).join(", ");
  return `Give ${flag} a branch that it has${some ? `, such as ${some}` : ""}.`;
}
