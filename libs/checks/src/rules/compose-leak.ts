import { join } from "node:path";
import { defineCheck, type Problem } from "@benchgate/registry";
import { listTaskFiles, readBuildContext, unlessRefused, type Compose } from "@benchgate/task";
import { composesOf } from "../compose.js";
import { brief, checkOf } from "../problems.js";

/** Data beside the scripts may well be an input that both sides need. */
const HIDDEN = /^(steps\/[^/]+\/)?(tests\/test\.sh|solution\/solve\.sh)$/;

async function leaks(dir: string, { file, main }: Compose): Promise<Problem[]> {
  const hidden = (await listTaskFiles(dir)).filter((path) => HIDDEN.test(path));
  const problem = (how: string, found: string | undefined, line: number): Problem[] => {
    if (found === undefined) return [];
    const message = `The agent can read ${brief(found)}, as main ${how} it. Give main only files under environment/.`;
    return [{ file, line, message }];
  };
  const mounted = main.mounts.flatMap((mount) => {
    if (mount.kind !== "file" && mount.kind !== "folder") return [];
    const found = hidden.find((path) => mount.path === "." || `${path}/`.startsWith(`${mount.path}/`));
    return problem("mounts", found, mount.line);
  });

  const { image } = main;
  if (image.kind !== "build" || !("path" in image.dockerfile)) return mounted;
  const context = await unlessRefused(
    readBuildContext(join(dir, image.context), join(dir, image.dockerfile.path)),
  );
  const read = new Set(context?.entries.map(({ path }) => join(image.context, path)));
  const built = hidden.find((path) => read.has(join(path)));
  return [...mounted, ...problem("is built from", built, main.line)];
}

export const composeLeak = defineCheck({
  name: "compose-leak",
  description: "A Compose file gives the agent the tests or the solution",
  create: () =>
    checkOf("error", async (reading) => {
      const ofAgent = (await composesOf(reading)).find(
        ({ file }) => file === reading.task?.environment.compose?.file,
      );
      return ofAgent ? leaks(reading.dir, ofAgent) : [];
    }),
});
