import { taskError } from "@benchgate/task";
import type { Dockerfile } from "../../shared/index.js";

export type Builder = "classic" | "buildkit" | "podman";

/** The first Podman that builds each feature. Before that, some are not refused but built wrongly. */
const PODMAN_SINCE: Readonly<Record<string, string>> = {
  "COPY --chmod": "3.1",
  "ADD --chmod": "3.1",
  "RUN --mount": "4.0",
  "RUN --network": "4.5",
  "RUN heredoc": "4.8",
  "COPY heredoc": "4.8",
  "ADD heredoc": "4.8",
  "ADD --checksum": "4.8",
  "COPY --exclude": "5.3",
  "ADD --exclude": "5.3",
  "COPY --parents": "5.5",
  "COPY --link": "5.6",
  "ADD --link": "5.6",
};

/** The classic builder leaves these empty, and gives no warning. */
export const PLATFORM_ARGUMENT = /\b(TARGET|BUILD)(PLATFORM|OS|ARCH|VARIANT)\b/;

/** `podman` is its version, or null for Docker. */
export function chooseBuilder(dockerfile: Dockerfile, podman: string | null, network: boolean): Builder {
  const { path, text, buildkitSyntax } = dockerfile;
  if (podman === null)
    return buildkitSyntax.length > 0 || PLATFORM_ARGUMENT.test(text) ? "buildkit" : "classic";

  for (const { feature, line } of buildkitSyntax) {
    const since = PODMAN_SINCE[feature];
    const refuse = (why: string): Error => taskError("unsupported", `${path}, line ${line}: ${why}`);
    if (since === undefined || podman.localeCompare(since, "en", { numeric: true }) < 0) {
      const engines = since === undefined ? "Docker" : `Docker or Podman ${since} or later`;
      throw refuse(`Podman ${podman} cannot build ${feature}. Rewrite the line, or use ${engines}.`);
    }
    if (feature === "RUN --network" && !network && !text.split("\n")[line - 1]?.includes("--network=none")) {
      throw refuse("RUN --network would give a network to a build that has none. Remove the flag.");
    }
  }
  return "podman";
}
