import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { ImageSource } from "@benchgate/registry";
import {
  decodeText,
  digestOf,
  readTaskFile,
  withBuildOptions,
  writeFileAtomic,
  type ServiceBuild,
} from "@benchgate/task";

/** A build with arguments, a target or an inline Dockerfile gets a Dockerfile of its own, in the run's folder. */
export async function sourceOfBuild(
  dir: string,
  build: ServiceBuild,
  scratchDir: string,
): Promise<ImageSource> {
  const { dockerfile, args, target } = build;
  const source = { kind: "dockerfile", context: join(dir, build.context), parents: {} } as const;
  const isPlain = "path" in dockerfile && target === null && Object.keys(args).length === 0;
  if (isPlain) return { ...source, dockerfile: join(dir, dockerfile.path) };

  const read = async (path: string): Promise<string | null> => {
    const bytes = await readTaskFile(dir, path);
    return bytes && decodeText(bytes);
  };
  const text = withBuildOptions(
    "text" in dockerfile ? dockerfile.text : ((await read(dockerfile.path)) ?? ""),
    build,
  );
  const ignored = "path" in dockerfile ? await read(`${dockerfile.path}.dockerignore`) : null;
  const digest = digestOf([text, ignored]);
  const folder = join(scratchDir, "dockerfiles", digest.slice(0, 32));
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if (ignored !== null) await writeFileAtomic(join(folder, "Dockerfile.dockerignore"), ignored);
  await writeFileAtomic(join(folder, "Dockerfile"), text);
  return { ...source, dockerfile: join(folder, "Dockerfile") };
}
