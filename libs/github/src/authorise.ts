import { toFailure, type Failure } from "@benchgate/task";
import { apiError, isForbidden, statusOf, type GitHub } from "./client.js";
import { findCommand, parseCommand } from "./command.js";
import { OwnComment } from "./comment.js";
import type { CommentEvent, GitHubEvent } from "./event.js";
import { pinCommit } from "./pin.js";
import { react, type Reacted } from "./reactions.js";
import { failureReply, pasteReply, usageReply } from "./replies.js";
import type { GateRequest } from "./request.js";

const TEAM = ["OWNER", "MEMBER", "COLLABORATOR"];
/** Where the token may not react, every delivery of a comment counts as the first. */
const UNREACTED: Reacted = { first: true, self: null };

export interface Policy {
  command: string;
  /** With `association`, owners, members and collaborators need no write access. */
  permission: "write" | "association";
  requireSha: boolean;
  /** Whether someone has asked for this run of the workflow again. */
  rerun: boolean;
}

interface Refusal {
  refused: Failure;
  /** Markdown. */
  reply: string;
}

type Decision = { request: GateRequest } | { ignored: string } | Refusal;

/** Decides whether an event starts a gate, and of which commit. It acknowledges a command, and answers one that it refuses. */
export async function authorise(github: GitHub, event: GitHubEvent, policy: Policy): Promise<Decision> {
  if ("pull_request" in event) {
    const { number, state, head, base } = event.pull_request;
    if (state === "closed") return { ignored: "The pull request is closed." };
    return { request: { pr: number, sha: head.sha, base: base.ref, options: {}, thread: null } };
  }
  const { action, issue, comment } = event;
  const text = findCommand(comment.body, policy.command);
  if (action !== "created") return { ignored: "Only a new comment starts a gate." };
  if (!issue.pull_request) return { ignored: "The comment is not on a pull request." };
  if (comment.user.type === "Bot") return { ignored: "The comment is a bot's." };
  if (text === undefined) return { ignored: `No line of the comment starts with ${policy.command}.` };
  if (issue.state === "closed") return { ignored: "The pull request is closed." };

  const decision = await decide(github, event, text, policy).catch((error: unknown): Refusal => {
    const refused = toFailure(error);
    const { kind, message } = refused;
    const reply = kind === "bad-command" ? usageReply(policy.command, message) : failureReply(message);
    return { refused, reply };
  });
  if ("refused" in decision) await answer(github, event, decision.reply, policy);
  return decision;
}

/** Whether the pull request has closed. A gate's job may start long after it was authorised, as when someone runs it again. */
export async function hasClosed({ api, repo }: GitHub, pr: number): Promise<boolean> {
  // It was open when it was authorised, so a failed look-up does not refuse.
  const reply = await api.pulls.get({ ...repo, pull_number: pr }).catch(() => null);
  return reply?.data.state === "closed";
}

async function decide(github: GitHub, event: CommentEvent, text: string, policy: Policy): Promise<Decision> {
  const { api, repo } = github;
  const { issue, comment } = event;
  const pr = issue.number;
  if (!(await mayCommand(github, comment, policy)))
    return { ignored: `${comment.user.login} has no write access.` };
  const { data: pull } = await api.pulls.get({ ...repo, pull_number: pr }).catch((error: unknown) => {
    throw apiError(error, "read the pull request", "pull-requests: write");
  });
  if (pull.state !== "open") return { ignored: "The pull request is closed." };

  const reacted = await acknowledge(github, comment.id);
  if (!reacted) return { ignored: "The comment has been deleted." };
  if (!reacted.first && !policy.rerun)
    return { ignored: "Another delivery of this comment has taken it up." };

  const { sha: named, options } = parseCommand(text);
  // A deleted fork is null, which the API's description does not say.
  const headRepo = pull.head.repo as typeof pull.head.repo | null;
  const { sha, doubt } = await pinCommit(github, {
    pr,
    headSha: pull.head.sha,
    fromFork: headRepo?.full_name !== pull.base.repo.full_name,
    named,
    commentedAt: comment.created_at,
    requireSha: policy.requireSha,
  });
  const thread = { commentId: comment.id, self: reacted.self };
  if (doubt === undefined) return { request: { pr, sha, base: pull.base.ref, options, thread } };
  const rest = named === undefined ? text : text.replace(new RegExp(`(^|\\s)${named}(?!\\S)`, "i"), "");
  return {
    refused: { kind: "commit-unconfirmed", owner: "usage", message: doubt },
    reply: pasteReply(doubt, `${policy.command} ${sha} ${rest.trim()}`.trim()),
  };
}

/** The association alone misleads both ways: a private member shows as a contributor, and a member may only read. */
async function mayCommand(
  { api, repo }: GitHub,
  comment: CommentEvent["comment"],
  policy: Policy,
): Promise<boolean> {
  if (policy.permission === "association" && TEAM.includes(comment.author_association)) return true;
  try {
    const { data } = await api.repos.getCollaboratorPermissionLevel({
      ...repo,
      username: comment.user.login,
    });
    return ["admin", "write"].includes(data.permission);
  } catch (error) {
    if (statusOf(error) === 404) return false;
    throw apiError(error, "confirm the commenter's write access", "contents: read");
  }
}

async function acknowledge(github: GitHub, commentId: number): Promise<Reacted | undefined> {
  try {
    return await react(github, commentId, "eyes");
  } catch (error) {
    if (statusOf(error) === 404) return undefined;
    const explained = apiError(error, "react to the comment, which tells duplicates apart", "issues: write");
    if (!isForbidden(error)) throw explained;
    github.warn(explained.message);
    return UNREACTED;
  }
}

/** Replies to a refused command. That may be before it is acknowledged, so the reply has its own reaction to tell duplicates apart. */
async function answer(
  github: GitHub,
  { issue, comment }: CommentEvent,
  reply: string,
  policy: Policy,
): Promise<void> {
  const { first, self } = await react(github, comment.id, "confused").catch(() => UNREACTED);
  if (!first && !policy.rerun) return;
  await new OwnComment(github, issue.number, { commentId: comment.id, self }, "refusal")
    .write(reply)
    .catch((error: unknown) => github.warn(apiError(error, "reply", "pull-requests: write").message));
}
