import { NO_RETRIES, statusOf, type GitHub } from "./client.js";
import type { Thread } from "./request.js";

type Content = "eyes" | "confused" | "rocket" | "-1";

export interface Reacted {
  /** Whether this call made the reaction. */
  first: boolean;
  /** The login that the token acts as. */
  self: string | null;
}

/**
 * GitHub makes a user's reaction once, and says whether this request made it. So of many deliveries of a
 * comment exactly one is first, and other users' reactions do not count.
 */
export async function react({ api, repo }: GitHub, commentId: number, content: Content): Promise<Reacted> {
  const reaction = { ...repo, comment_id: commentId, content };
  try {
    const { status, data } = await api.reactions.createForIssueComment({ ...reaction, ...NO_RETRIES });
    return { first: status === 201, self: data.user?.login ?? null };
  } catch (error) {
    if (statusOf(error) < 500) throw error;
    // The failed request may have made it. A second run, which replaces the first, is better than none.
    const { data } = await api.reactions.createForIssueComment(reaction);
    return { first: true, self: data.user?.login ?? null };
  }
}

/** Takes back the verdict of an earlier attempt of the workflow. */
export async function clearVerdict({ api, repo }: GitHub, { commentId, self }: Thread): Promise<void> {
  const comment = { ...repo, comment_id: commentId };
  for (const { id, user, content } of await api.paginate(api.reactions.listForIssueComment, comment)) {
    if (user?.login === self && content !== "eyes")
      await api.reactions.deleteForIssueComment({ ...comment, reaction_id: id });
  }
}
