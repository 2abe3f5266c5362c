import { readFile } from "node:fs/promises";
import type { Fork } from "@benchgate/git-runner";
import type { Services } from "@benchgate/registry";
import { ifExists, parseJson } from "@benchgate/task";
import { z } from "zod";

const side = z.object({ repo: z.object({ clone_url: z.string() }) });
const eventSchema = z.object({ pull_request: z.object({ head: side, base: side }) });

/** In a workflow that a fork's pull request started: that fork, which the workflow may have checked out as `origin`. */
export async function forkOfEvent({ GITHUB_EVENT_PATH: file }: Services["env"]): Promise<Fork | undefined> {
  const text = file ? await ifExists(readFile(file, "utf8")) : null;
  const request = text ? eventSchema.safeParse(parseJson(text)).data?.pull_request : undefined;
  const [url, upstream] = [request?.head.repo.clone_url, request?.base.repo.clone_url];
  return url && upstream && url !== upstream ? { url, upstream } : undefined;
}
