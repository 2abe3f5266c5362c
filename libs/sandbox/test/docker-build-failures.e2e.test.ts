import { afterAll, beforeAll, expect, it } from "vitest";
import { type Internet, REGISTRY, fakeInternet, startInternet } from "#test/fake-internet";
import { describeWith, engine } from "#test/needs";
import { startProxy } from "./docker-proxy.js";
import { BUSYBOX, DEBIAN, newProvider, unique, using } from "./docker-subject.js";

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

// This process is not on the fake host. So nothing here may make it look a name up or fetch, as a guarded ADD would.
describeWith([engine, ...fakeInternet], "a build on Podman, with a registry that answers 429", () => {
  let internet: Internet;
  beforeAll(async () => void (internet = await startInternet({ engine: true })), 120_000);
  afterAll(() => internet.stop());

  async function outcomes(dockerfiles: string[], changes = {}) {
    const { build } = using(newProvider(internet.dockerHost));
    const failed = (text: string) =>
      build(`${text}\nRUN true`, {}, { network: true, ...changes }).catch((error) => error.kind);
    return Promise.all(dockerfiles.map(failed));
  }

  it.each([undefined, { privateHosts: [] }])("is ours, with the guard %j", async (guard) => {
    const before = internet.arrivals().length;
    const limited = [
      ...["manifest", "page", "blob", "down"].map((name) => `FROM ${REGISTRY}/${name}:1`),
      `ARG TARGETARCH\nFROM ${REGISTRY}/built:\${TARGETARCH}`,
      `ARG TARGETARCH\nFROM ${REGISTRY}/page:\${TARGETARCH}`,
      `FROM ${DEBIAN}\nCOPY --from=${REGISTRY}/copied:1 / /`,
      `FROM ${DEBIAN}\nRUN --mount=from=${REGISTRY}/mounted:1,target=/m true`,
    ];
    expect(await outcomes([...limited, `FROM ${REGISTRY}/absent:1`], { guard })).toEqual([
      ...limited.map(() => "pull-failed"),
      "image-missing",
    ]);
    expect(internet.arrivals().slice(before).join()).toContain("/v2/blob/blobs/");
  });

  it("is ours too if the server of an ADD is busy, and the task's if it lacks the file", async () => {
    const adding = [429, 503, 404].map(
      (status) => `FROM ${DEBIAN}\nADD http://${REGISTRY}/a?status=${status} /a`,
    );
    expect(await outcomes(adding)).toEqual(["pull-failed", "pull-failed", "build-failed"]);
  });
});
