import { cannotGuard, parseDockerfile, readInstructions } from "@benchgate/task";
import { describe, expect, it } from "vitest";
import { literalDockerfile } from "../src/docker/guard/build/literal.js";
import { withSafeMounts } from "../src/docker/guard/build/mounts.js";
import { checkRegistry } from "../src/docker/guard/build/reach.js";

const literal = (text: string) =>
  literalDockerfile({ ...parseDockerfile(text), path: "Dockerfile", text }, { TARGETARCH: "arm64" });

describe("the Dockerfile of a guarded build", () => {
  it("names parents and sources literally, each instruction on its old line", () => {
    const lines = [
      ["# syntax=example.org/frontend", ""],
      ["ARG V=1", "ARG V=1"],
      ["from base:$V-${TARGETARCH} AS one", "FROM base:1-arm64 AS one"],
      ["ARG V", "ARG V"],
      ["add --chown=1 \\", 'ADD --chown=1 ["https://example.org/1","a\\\\$b","$HOME/"]'],
      ["  # a comment", ""],
      ["  h\"tt\"ps://example.org/$V 'a$b' $HOME/", ""],
      ["COPY --from=other:$V /a /b", "COPY --from=other:1 /a /b"],
      ["RUN python3 <<END", "RUN python3 <<END"],
      ["from os import path", "from os import path"],
      ["END", "END"],
    ];
    expect(literal(lines.map(([written]) => written).join("\n")).split("\n")).toEqual([
      ...lines.map(([, sent]) => sent),
      "",
    ]);
  });

  it("keeps Docker's own frontend, and the escape character", () => {
    const text = "# syntax=docker/dockerfile:1\n# escape=`\nFROM a\nRUN a\\b\n";
    expect(literal(text)).toBe(text);
  });

  it.each([
    ["RUN --network=host make", "leaves the guarded network"],
    ["RUN --net\\work=host make", "unusual spelling"],
    ["ADD $FROM_PARENT /a", "only the build knows"],
    ["COPY --from=$FROM_PARENT /a /b", "only the build knows"],
    ["ADD git@example.org:a/b /a", "would fetch"],
    ["ADD https://example.org/a.git#main /a", "would fetch"],
    ["ONBUILD ADD https://example.org/a /a", "may fetch"],
    ["ONBUILD COPY --from=example.org/a /a /a", "may fetch"],
    ["RUN cat << END\nAD\\\nD http://example.org/a /a\nEND", "heredoc holds"],
    ["RUN cat << END\nFROM example.org/a\nEND", "heredoc holds"],
  ])("refuses %j", (line, why) => {
    expect(() => literal(`FROM a\n${line}\n`)).toThrow(new RegExp(`line 2: .*${why}.*networkGuard: off`));
  });
});

describe("a mount in a guarded build", () => {
  const kept = (mount: string, podman: string | null) =>
    withSafeMounts(readInstructions(`RUN --mount=${mount} make`).instructions[0]!, podman, cannotGuard).flags
      .length;

  it("never reaches a Podman that lets it out", () => {
    expect([
      kept("type=cache,target=/a", "4.9.3"),
      kept("target=/a", "5.10.0"),
      kept("target=/a", null),
    ]).toEqual([0, 1, 1]);
    expect(() => kept("target=/a", "5.2.4")).toThrow("can reach the host's files");
  });
});

describe("a registry under the guard", () => {
  const addresses = async () => ({ own: ["11.0.0.1"], allowed: ["10.1.0.0/16"] });

  it.each(["10.0.0.1:5000/a", "11.0.0.1/a", "0x7f.1/a", "169.254.7.7/a/b:1"])("is refused: %s", (name) =>
    expect(checkRegistry(name, addresses)).rejects.toMatchObject({ kind: "private-address", owner: "task" }),
  );

  it.each(["debian:12", "library/debian", "docker.io/a/b", "11.0.0.2/a", "10.1.2.3:5000/a"])(
    "is used: %s",
    (name) => expect(checkRegistry(name, addresses)).resolves.toBeUndefined(),
  );
});
