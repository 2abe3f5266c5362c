import { expect, it } from "vitest";
import { describeWith, engine } from "#test/needs";
import { startProxy } from "./docker-proxy.js";
import { BUSYBOX, newProvider, unique, using } from "./docker-subject.js";

const LIMIT = "toomanyrequests: You have reached your pull rate limit.";
const OURS = { kind: "pull-failed", owner: "infrastructure" };
const THE_TASKS = { kind: "build-failed", owner: "task" };

describeWith([engine], "a build that fails", () => {
  // The wordings are from the source of Buildah, moby and BuildKit.
  it.each([
    [
      `creating build container: initializing source docker://a:1: reading manifest 1 in docker.io/library/a: ${LIMIT}`,
      OURS,
    ],
    ["COPY --from=a: no stage or image found with that name", OURS],
    [LIMIT, OURS],
    [`invalid from flag value a:1: ${LIMIT}`, OURS],
    ['Get "https://example.org/v2/": net/http: TLS handshake timeout', OURS],
    ["received unexpected HTTP status: 503 Service Unavailable", OURS],
    [
      "a:1: failed to resolve source metadata for docker.io/library/a:1: unexpected status from HEAD request to https://example.org: 429 Too Many Requests",
      OURS,
    ],
    [
      "failed to compute cache key: failed to copy: httpReadSeeker: failed open: unexpected status code https://example.org: 502 Bad Gateway",
      OURS,
    ],
    [
      "a:1: failed to resolve source metadata for docker.io/library/a:1: docker.io/library/a:1: not found",
      { kind: "image-missing" },
    ],
    [`The command '/bin/sh -c echo ${LIMIT} rpc error; false' returned a non-zero code: 1`, THE_TASKS],
    [
      `process "/bin/sh -c echo ${LIMIT} rpc error; false" did not complete successfully: exit code: 1`,
      THE_TASKS,
    ],
    [
      "COPY failed: file not found in build context or excluded by .dockerignore: stat toomanyrequests: file does not exist",
      THE_TASKS,
    ],
  ])("with %j is %j", async (error, expected) => {
    const proxy = await startProxy((each) => each.line.includes("/build") && each.reply(200, [{ error }]));
    await expect(
      using(newProvider(proxy.host)).build(`FROM scratch\nENV A=${unique()}`),
    ).rejects.toMatchObject(expected);
  });

  it("is ours if Podman cannot reach a parent's registry, and the task's if a step only says so", async () => {
    const { build } = using();
    await expect(build("FROM 127.0.0.1:1/a:v${TARGETARCH}\nENV A=1")).rejects.toMatchObject(OURS);
    const pretending = `RUN echo 'STEP 1: x'; echo 'creating build container: ${LIMIT} layer not known'; false`;
    await expect(build(`FROM ${BUSYBOX}\n${pretending}`)).rejects.toMatchObject(THE_TASKS);
  });
});
