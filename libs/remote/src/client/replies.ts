import { BenchgateError } from "@benchgate/task";
import type { Reply, Request } from "../protocol.js";
import type { DeployServer } from "../ssh/deploy-server.js";

/** Passes replies to `take` until it gives an answer. A failure on the server is thrown here. */
export async function answerTo<T>(
  server: DeployServer,
  request: Request,
  signal: AbortSignal,
  take: (reply: Reply) => Promise<T | undefined> | T | undefined,
): Promise<T> {
  // The server sends five heartbeats in each time-out, so that a few may be lost.
  const replies = server.ask({ ...request, heartbeatMs: (server.timeoutSec * 1000) / 5 }, signal);
  try {
    for (;;) {
      const reply = (await replies.next()).value as Reply;
      const answer = await take(reply);
      if (answer !== undefined) return answer;
      if (reply.type !== "failure") continue;
      const { owner, kind, message } = reply.failure;
      throw new BenchgateError(owner, kind, message);
    }
  } finally {
    await replies.return(undefined as never);
  }
}
