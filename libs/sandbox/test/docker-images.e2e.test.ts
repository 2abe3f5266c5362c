import { parseDockerfile } from "@benchgate/task";
import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, engine } from "#test/needs";
import { chooseBuilder } from "../src/docker/images/builders.js";
import { type Exchange, poseAsDocker, startProxy } from "./docker-proxy.js";
import { BUSYBOX, newProvider, rawEngine, sh, unique, using } from "./docker-subject.js";

const FROM = `FROM ${BUSYBOX}\n`;
/** A loopback name, so that no test can reach a registry. */
const ABSENT = "127.0.0.1:9/absent";

async function through(meddle?: (exchange: Exchange) => void, env = {}) {
  const proxy = await startProxy(meddle);
  return { proxy, ...using(newProvider(proxy.host, undefined, env)) };
}

describe("choosing a builder", () => {
  const choose = (steps: string, podman: string | null, network = true) => {
    const text = `FROM a\n${steps}\n`;
    return chooseBuilder({ ...parseDockerfile(text), path: "Dockerfile", text }, podman, network);
  };
  const HEREDOC = "RUN <<END\ntrue\nEND";

  it("takes BuildKit on Docker only where the Dockerfile needs it", () => {
    const builders = ["RUN true", HEREDOC, "COPY --chmod=1 a b", "ARG TARGETARCH"].map((steps) =>
      choose(steps, null),
    );
    expect(builders).toEqual(["classic", "buildkit", "buildkit", "buildkit"]);
  });

  it("refuses by name and line what that Podman cannot build", () => {
    expect([choose(HEREDOC, "4.8.0"), choose(HEREDOC, "4.10.1")]).toEqual(["podman", "podman"]);
    expect(() => choose(HEREDOC, "4.7.2")).toThrow(/line 2: Podman 4.7.2 cannot build RUN heredoc.*4.8/);
    expect(() => choose("ADD --keep-git-dir a b", "5.6.0")).toThrow(
      expect.objectContaining({ kind: "unsupported", owner: "task" }),
    );
  });

  it("lets no step ask Podman for a network that the build lacks", () => {
    expect(choose("RUN --network=none true", "5.0.0", false)).toBe("podman");
    expect(() => choose("RUN --network=host true", "5.0.0", false)).toThrow(/RUN --network/);
  });
});

describeWith([engine], "named images", () => {
  it("are used as they are, also by a Dockerfile that is only FROM", async () => {
    const { proxy, named, build } = await through();
    const { Id } = await rawEngine().getImage(BUSYBOX).inspect();
    expect([(await named(BUSYBOX)).id, (await build(`# note\n\n${FROM}`)).id]).toEqual([Id, Id]);
    expect(proxy.matching(/^POST/)).toEqual([]);
  });

  it("fail as our fault when the registry cannot be reached", async () => {
    await expect(using().build(`FROM ${ABSENT}\nRUN true\n`)).rejects.toMatchObject({
      kind: "pull-failed",
      owner: "infrastructure",
      message: expect.stringMatching(/connection refused.*images:/),
    });
  });

  it.each([
    [200, "manifest unknown: manifest unknown", "image-missing", "task"],
    [404, "pull access denied for absent, repository does not exist", "image-missing", "task"],
    [200, "toomanyrequests: You have reached your pull rate limit", "pull-failed", "infrastructure"],
    [500, "unauthorized: incorrect username or password", "pull-failed", "infrastructure"],
    [500, "received unexpected HTTP status: 503 Service Unavailable", "pull-failed", "infrastructure"],
    [200, "write /var/lib/docker/tmp: no space left on device", "disk-full", "infrastructure"],
  ])("take a pull's %i with '%s' for %s", async (status, message, kind, owner) => {
    const body = status === 200 ? [{ status: "Pulling" }, { errorDetail: { message } }] : { message };
    const { named } = await through(
      (each) => each.line.includes("/images/create") && each.reply(status, body),
    );
    await expect(named(ABSENT)).rejects.toMatchObject({
      kind,
      owner,
      message: expect.stringContaining(message),
    });
  });

  it("are pulled once with their registry's login, and must then be there", async () => {
    const config = JSON.stringify({ auths: { "127.0.0.1:9": { auth: btoa("me:made-up") } } });
    const { proxy, named } = await through(
      (each) => each.line.includes("/images/create") && each.reply(200, { status: "Done" }),
      { DOCKER_CONFIG: tempFolder({ "config.json": config }) },
    );
    await Promise.all([1, 2].map(() => expect(named(ABSENT)).rejects.toThrow(/has no such image/)));
    const pulls = proxy.matching(/images\/create/);
    expect(pulls.map(({ line }) => line)).toEqual([`POST /images/create?fromImage=${ABSENT}&tag=latest`]);
    const header = /x-registry-auth: (\S+)/i.exec(pulls[0]!.sent)![1]!;
    expect(JSON.parse(Buffer.from(header, "base64").toString())).toMatchObject({ password: "made-up" });
  });

  it.each(["../containers/x", "a b", "a?b", "a//b", ""])(
    "are refused without a request if named '%s'",
    async (name) => {
      const { proxy, named } = await through();
      await expect(named(name)).rejects.toMatchObject({
        kind: "image-missing",
        message: expect.stringContaining("images:"),
      });
      expect(proxy.matching(/images|containers/)).toEqual([]);
    },
  );
});

describeWith([engine], "builds", () => {
  it("run once for all who ask at the same time, in any process, and get a digest tag only", async () => {
    const { proxy, build } = await through();
    const other = using(newProvider(proxy.host));
    const text = `${FROM}ENV RUN=${unique()}\n`;
    const images = await Promise.all([build(text), build(text), other.build(text)]);
    expect(new Set(images.map(({ id }) => id)).size).toBe(1);
    expect(proxy.matching(/POST \/build/)).toHaveLength(1);
    const { RepoTags } = await rawEngine().getImage(images[0].id).inspect();
    expect(RepoTags).toEqual([expect.stringMatching(/^localhost\/benchgate-build:[0-9a-f]{64}$/)]);
  });

  it("go on for one who waits when the first gives up", async () => {
    const first = new AbortController();
    const text = `${FROM}ENV RUN=${unique()}\n`;
    let begin = () => {};
    const begun = new Promise<void>((resolve) => (begin = resolve));
    const { proxy, build } = await through((each) => {
      if (!each.line.includes("/build") || proxy.matching(/\/build/).length > 1) return;
      each.swallow();
      begin();
    });
    const abandoned = expect(build(text, {}, { signal: first.signal })).rejects.toThrow("Enough");
    await begun;
    const waiting = build(text);
    await expect.poll(() => proxy.matching(/busybox/).length, { timeout: 60_000 }).toBe(2);
    first.abort(new Error("Enough"));
    await abandoned;
    expect((await waiting).id).toMatch(/^sha256:/);
  });

  it("run anew when a parent's name has moved to another image", async () => {
    const { build, start } = using();
    const repo = `localhost/${unique()}`;
    const seen = [];
    for (const value of ["one", "two"]) {
      await rawEngine()
        .getImage((await build(`${FROM}ENV FROM=${value} RUN=${repo}\n`)).id)
        .tag({ repo });
      const image = await build(`FROM ${repo}\nWORKDIR /app\n`);
      seen.push((await (await start({ image })).exec(sh("echo $FROM"))).stdout);
    }
    await rawEngine().getImage(repo).remove();
    expect(seen).toEqual(["one\n", "two\n"]);
  });

  it("see the new content of a mounted file, and honour --chmod", async () => {
    const { build, start } = using();
    const text = `${FROM}RUN --mount=type=bind,source=a,target=/in cp /in /out\nCOPY --chmod=701 b /b\n`;
    await build(text, { a: "old", b: "" });
    const sandbox = await start({ image: await build(text, { a: "new ", b: "" }) });
    expect((await sandbox.exec(sh("cat /out; stat -c %a /b"))).stdout).toBe("new 701\n");
  });

  it("name the line of a malformed Dockerfile before asking the engine", async () => {
    await expect(using().build(`${FROM}RUNN true\n`)).rejects.toMatchObject({
      kind: "build-failed",
      message: expect.stringMatching(/Dockerfile, line 2: "RUNN"/),
    });
  });

  it.each([
    [{ error: "returned a non-zero code: 2" }, "build-failed", /at `RUN make`: returned[^]*boom/],
    [{ error: "write /x: no space left on device" }, "disk-full", /Free some space/],
    [{ stream: "" }, "engine-unreachable", /ended without an image/],
  ])("take a reply of 200 that ends in %j for %s", async (last, kind, message) => {
    const events = [{ stream: "Step 2/2 : RUN make" }, { stream: "\nboom\n" }, last];
    const { build } = await through((each) => each.line.includes("/build") && each.reply(200, events));
    await expect(build(`${FROM}RUN make\n`)).rejects.toMatchObject({
      kind,
      message: expect.stringMatching(message),
    });
  });

  it("ask Docker for BuildKit with no network, decode its log, and close its session", async () => {
    // A StatusResponse in protobuf: a step that has started, and its output on stream 2.
    const field = (number: number, ...bytes: number[]) => [number * 8 + 2, bytes.length, ...bytes];
    const step = field(1, ...field(3, ...Buffer.from("[2/2] RUN")), ...field(5));
    const aux = Buffer.from([...step, ...field(3, 0x18, 2, ...field(4, ...Buffer.from("boom")))]).toString(
      "base64",
    );
    const { proxy, build } = await through((each) => {
      poseAsDocker(each);
      if (each.line.includes("/tag")) each.reply(201, {});
      if (each.line.includes("/build"))
        each.reply(200, [{ id: "moby.buildkit.trace", aux }, { error: "exit code: 1" }]);
      if (each.line !== "POST /session") return;
      each.swallow();
      each.client.write("HTTP/1.1 101 X\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n");
    });
    await expect(build(`${FROM}RUN <<END\nfalse\nEND\n`)).rejects.toThrow(/exit code: 1\n\[2\/2\] RUN\nboom/);
    expect(proxy.matching(/\/build/)[0]!.line).toMatch(/version=2&networkmode=none&session=/);
    expect(proxy.matching(/\/tag/)[0]!.line).toMatch(/repo=localhost\/benchgate-parent&tag=[0-9a-f]{64}$/);
    const { client } = proxy.matching(/POST \/session/)[0]!;
    await expect.poll(() => client.readableEnded || client.destroyed, { timeout: 30_000 }).toBe(true);
  });
});
