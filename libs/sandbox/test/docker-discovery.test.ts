import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type RequestListener, createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { inspect } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { tempFolder, writeFiles } from "#test/files";
import { describeWith, program } from "#test/needs";
import { connect } from "../src/docker/engine/connect.js";
import { candidatesFor, usualSockets } from "../src/docker/engine/endpoints.js";
import { TIMEOUTS } from "../src/docker/engine/engine.js";
import { credentialsFor } from "../src/docker/images/credentials.js";

const pong: RequestListener = (_, response) => response.setHeader("Api-Version", "1.47").end("OK");

async function socketWith(listener: RequestListener) {
  const path = join(tempFolder(), "engine.sock");
  const server = createServer(listener).listen(path);
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return path;
}

const absent = () => join(tempFolder(), "absent.sock");

async function find(env: Record<string, string>, sockets: string[] = [], timeouts = TIMEOUTS) {
  return (await connect(await candidatesFor(env, sockets), timeouts)).endpoint.address;
}

const idOf = (name: string) => createHash("sha256").update(name).digest("hex");

function configWith(name: string, Host: string, config = {}) {
  const meta = JSON.stringify({ Endpoints: { docker: { Host } } });
  return tempFolder({
    "config.json": JSON.stringify(config),
    [`contexts/meta/${idOf(name)}/meta.json`]: meta,
  });
}

it("keeps open connections out of the options that docker-modem formats for each request", async () => {
  const { docker } = await connect(await candidatesFor({}, [await socketWith(pong)]), TIMEOUTS);
  const formatted = inspect(docker.modem, { showHidden: true, depth: null });
  expect(formatted).toContain("agent: Agent");
  expect(formatted).not.toContain("freeSockets");
});

describe("the usual sockets", () => {
  it("put Docker before Podman, and a user's own Podman before the system's", () => {
    expect(usualSockets({ HOME: "/h" }, "linux", 1000)).toEqual([
      "/var/run/docker.sock",
      "/run/user/1000/docker.sock",
      "/h/.docker/run/docker.sock",
      "/h/.docker/desktop/docker.sock",
      "/h/.colima/default/docker.sock",
      "/h/.rd/docker.sock",
      "/run/user/1000/podman/podman.sock",
      "/run/podman/podman.sock",
    ]);
  });

  it("follow XDG_RUNTIME_DIR, and leave out what has no folder", () => {
    expect(usualSockets({ XDG_RUNTIME_DIR: "/x" }, "linux", 1000)).toContain("/x/podman/podman.sock");
    expect(usualSockets({}, "linux", 0)).toEqual(["/var/run/docker.sock", "/run/podman/podman.sock"]);
  });
});

describe("finding the engine", () => {
  it("takes DOCKER_HOST, then the context, then the first socket that answers", async () => {
    const [host, context, usual] = [await socketWith(pong), await socketWith(pong), await socketWith(pong)];
    const DOCKER_CONFIG = configWith("work", `unix://${context}`, { currentContext: "work" });
    const sockets = [absent(), usual, host];
    expect(await find({ DOCKER_CONFIG, DOCKER_HOST: `unix://${host}` }, sockets)).toBe(`unix://${host}`);
    expect(await find({ DOCKER_CONFIG }, sockets)).toBe(`unix://${context}`);
    expect(await find({ DOCKER_CONFIG, DOCKER_CONTEXT: "default" }, sockets)).toBe(usual);
  });

  it("never falls through from an engine that a variable names", async () => {
    const sockets = [await socketWith(pong)];
    const DOCKER_CONFIG = configWith("work", `unix://${absent()}`, { currentContext: "work" });
    await expect(find({ DOCKER_HOST: `unix://${absent()}` }, sockets)).rejects.toThrow(
      /DOCKER_HOST \(unix.*no such socket/,
    );
    await expect(find({ DOCKER_CONFIG, DOCKER_CONTEXT: "work" }, sockets)).rejects.toThrow(
      /\(work\) at unix/,
    );
    await expect(find({ DOCKER_CONFIG, DOCKER_CONTEXT: "typo" }, sockets)).rejects.toThrow(/no such context/);
    expect(await find({ DOCKER_CONFIG }, sockets)).toBe(sockets[0]);
  });

  it("lists every attempt with its cause, and the fix", async () => {
    const sockets = [
      absent(),
      await socketWith((_, response) => response.end("hello")),
      await socketWith(() => undefined),
    ];
    const error = await find({}, sockets, { ...TIMEOUTS, silenceMs: 2000 }).catch((caught) => caught);
    expect(error).toMatchObject({ kind: "engine-unreachable", owner: "infrastructure" });
    expect(error.message.split("\n").slice(1)).toEqual([
      `  ${sockets[0]}: there is no such socket`,
      `  ${sockets[1]}: it does not speak Docker's API`,
      `  ${sockets[2]}: no answer in 2 s`,
      expect.stringContaining("set DOCKER_HOST"),
    ]);
  });

  it.each([
    ["ssh://me@example.invalid", /ssh -L/],
    ["unix://", /not of the form/],
    ["fd://3", /not of the form/],
    ["/some/engine.sock", /write unix:\/\/\/some\/engine.sock/],
  ])("says why it cannot use %s", async (DOCKER_HOST, why) => {
    const [candidate] = await candidatesFor({ DOCKER_HOST }, []);
    await expect(candidate!.endpoint()).rejects.toThrow(why);
  });

  it("pays no heed to the process's own variables, and leaves them as they were", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("DOCKER_HOST", "tcp://[broken");
    const socket = await socketWith(pong);
    expect(await find({}, [socket])).toBe(socket);
    expect(process.env.DOCKER_HOST).toBe("tcp://[broken");
  });

  it("names a malformed config.json without quoting it", async () => {
    const error = await find({ DOCKER_CONFIG: tempFolder({ "config.json": "hunter2{" }) }).catch(
      (caught) => caught,
    );
    expect(error).toMatchObject({ owner: "usage", message: expect.stringContaining("config.json") });
    expect(error.message).not.toContain("hunter2");
  });
});

describeWith([program("openssl")], "an engine behind TLS", () => {
  function certificates() {
    const folder = tempFolder();
    const subject = "-subj /CN=engine -addext subjectAltName=IP:127.0.0.1";
    const args = `req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 1 ${subject}`;
    execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "ignore" });
    const [key, cert] = [readFileSync(join(folder, "key.pem")), readFileSync(join(folder, "cert.pem"))];
    return { folder: writeFiles(folder, { "ca.pem": cert }), key, cert };
  }

  it("gets our certificate from the variables or the context, and has its own checked", async () => {
    const { folder, key, cert } = certificates();
    const server = createTlsServer({ key, cert, ca: cert, requestCert: true }, pong).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close().closeAllConnections());
    await once(server, "listening");
    const DOCKER_HOST = `tcp://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const env = { DOCKER_HOST, DOCKER_TLS_VERIFY: "1", DOCKER_CERT_PATH: folder };
    expect(await find(env)).toBe(DOCKER_HOST);

    const DOCKER_CONFIG = configWith("far", DOCKER_HOST);
    writeFiles(join(DOCKER_CONFIG, "contexts/tls", idOf("far"), "docker"), {
      "ca.pem": cert,
      "cert.pem": cert,
      "key.pem": key,
    });
    expect(await find({ DOCKER_CONFIG, DOCKER_CONTEXT: "far" })).toBe(DOCKER_HOST);

    writeFiles(folder, { "ca.pem": certificates().cert });
    await expect(find(env)).rejects.toThrow(/certificate/);
  });
});

describe("registry credentials", () => {
  const auth = (text: string) => ({ auth: Buffer.from(text).toString("base64") });
  const auths = { "https://index.docker.io/v1/": auth("hub:a:b"), "registry.invalid:5000": auth("me:pw") };

  it("are those of the image's own registry", async () => {
    const env = { DOCKER_CONFIG: tempFolder({ "config.json": JSON.stringify({ auths }) }) };
    expect(await credentialsFor("org/app:1", env)).toMatchObject({ username: "hub", password: "a:b" });
    expect(await credentialsFor("registry.invalid:5000/app", env)).toMatchObject({ username: "me" });
    expect(await credentialsFor("other.invalid/app", env)).toBeUndefined();
  });

  it("come from a credential helper, or from the file if the helper is missing", async () => {
    const config = { auths, credsStore: "missing", credHelpers: { "other.invalid": "fake" } };
    const folder = tempFolder({
      "config.json": JSON.stringify(config),
      "docker-credential-fake": `#!/bin/sh\nread -r host; echo '{"Username":"u","Secret":"for '"$host"'"}'\n`,
    });
    execFileSync("chmod", ["+x", join(folder, "docker-credential-fake")]);
    const env = { DOCKER_CONFIG: folder, PATH: folder };
    expect(await credentialsFor("other.invalid/app", env)).toMatchObject({ password: "for other.invalid" });
    expect(await credentialsFor("app", env)).toMatchObject({ username: "hub" });
  });
});
