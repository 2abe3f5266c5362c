import type { Image, ImageSource } from "@benchgate/registry";
import { type DockerfileInfo, type Variables, parseDockerfile, taskError } from "@benchgate/task";

export type DockerfileSource = Extract<ImageSource, { kind: "dockerfile" }>;

export interface Dockerfile extends DockerfileInfo {
  path: string;
  text: string;
}

/** Throws for a Dockerfile that no builder would accept. */
export function checkedDockerfile(path: string, text: string): Dockerfile {
  const info = parseDockerfile(text);
  const [problem] = info.problems;
  if (!problem) return { ...info, path, text };
  throw taskError(
    "build-failed",
    `${path}${problem.line ? `, line ${problem.line}` : ""}: ${problem.message}`,
  );
}

/** The image that benchgate.yaml gives for a name in the Dockerfile. */
export function mappedParent({ parents }: DockerfileSource, name: string): Image | undefined {
  return Object.hasOwn(parents, name) ? parents[name] : undefined;
}

/** The arguments that BuildKit sets, such as `TARGETARCH`. */
export function platformArguments(architecture: string): Variables {
  const values = Object.entries({
    PLATFORM: `linux/${architecture}`,
    OS: "linux",
    ARCH: architecture,
    VARIANT: "",
  });
  return Object.fromEntries(
    ["TARGET", "BUILD"].flatMap((side) => values.map(([name, value]) => [side + name, value])),
  );
}
