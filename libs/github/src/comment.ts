import { NO_RETRIES, statusOf, type GitHub } from "./client.js";
import type { Thread } from "./request.js";

/**
 * Our answer to one command. Each command has its own, so a run that was replaced cannot overwrite a newer
 * run's. A refusal has its own too, so that a refused re-run leaves the earlier result in place.
 */
export class OwnComment {
  readonly #marker: string;
  #id: number | undefined;

  constructor(
    private readonly github: GitHub,
    private readonly pr: number,
    private readonly thread: Thread,
    kind: "gate" | "refusal",
  ) {
    this.#marker = `<!-- benchgate ${kind} ${thread.commentId} -->\n`;
  }

  /** Makes the comment, or edits it. It is made again if someone has deleted it. */
  async write(markdown: string): Promise<void> {
    const body = this.#marker + markdown;
    await this.#write(body, NO_RETRIES).catch((error: unknown) => {
      if (statusOf(error) !== 404 && statusOf(error) < 500) throw error;
      this.#id = undefined;
      return this.#write(body, {});
    });
  }

  async #write(body: string, retries: object): Promise<void> {
    const { api, repo } = this.github;
    this.#id ??= await this.#find();
    const { data } = await (this.#id === undefined
      ? api.issues.createComment({ ...repo, issue_number: this.pr, body, ...retries })
      : api.issues.updateComment({ ...repo, comment_id: this.#id, body }));
    this.#id = data.id;
  }

  /** Anyone can write our marker, so the author has to match too. */
  async #find(): Promise<number | undefined> {
    const { api, repo } = this.github;
    const all = await api.paginate(api.issues.listComments, {
      ...repo,
      issue_number: this.pr,
      per_page: 100,
    });
    const self = this.thread.self ?? "github-actions[bot]";
    return all.find(({ user, body }) => user?.login === self && body?.startsWith(this.#marker))?.id;
  }
}
