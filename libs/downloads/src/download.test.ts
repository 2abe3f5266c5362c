import { createHash } from "node:crypto";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { type IncomingMessage, createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { tempFolder } from "#test/files";
import { listening } from "../../network/test/web.js";
import { integrityOf, tarball } from "../test/archives.js";
import { testServices } from "../test/sandboxes.js";
import { downloadWith } from "./download.js";
import { npmPackage } from "./npm.js";

const TEXT = "0123456789";
const integrity = integrityOf(TEXT);
const limits = { attempts: 3, firstPauseMs: 1, stallMs: 60_000 };

/** Answers each request with the next handler, and then with the last. */
async function serve(...handlers) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, reply) => {
    handlers[Math.min(requests.push(request), handlers.length) - 1](reply, request);
  });
  const port = await listening(server);
  return { url: `http://127.0.0.1:${port}/file`, port, requests };
}

const whole = (reply) => reply.end(TEXT);
const status = (code, headers?) => (reply) => reply.writeHead(code, headers).end();
const stalls = (reply) => reply.writeHead(200, { "content-length": 10, etag: '"v1"' }).write("01234");
const rest = (text) => (reply) => reply.writeHead(206, { "content-range": "bytes 5-9/10" }).end(text);
const fetched = async (request, services = testServices(), changes = {}) =>
  readFileSync(await downloadWith(services, { name: "file", ...request }, { ...limits, ...changes }), "utf8");

/** Leaves the first half in the cache, as an interrupted run does. */
async function interrupted(request) {
  const services = testServices();
  const stop = new AbortController();
  const running = fetched({ ...request, signal: stop.signal }, services);
  const files = join(services.home, "downloads/files");
  const part = () =>
    join(
      files,
      readdirSync(files).find((name) => name.endsWith(".part"))!,
    );
  await vi.waitFor(() => expect(statSync(part()).size).toBe(5), { timeout: 60_000 });
  stop.abort(new Error("stop"));
  await expect(running).rejects.toThrow(/^stop$/);
  return services;
}

describe("download", () => {
  it("fetches once for callers that ask together or later", async () => {
    const { url, requests } = await serve(whole);
    const services = testServices();
    const get = () => fetched({ url, integrity }, services);
    expect([...(await Promise.all([get(), get(), get()])), await get()]).toEqual(Array(4).fill(TEXT));
    expect(requests).toHaveLength(1);
  });

  it("takes a hash in hexadecimal", async () => {
    const { url } = await serve(whole);
    expect(
      await fetched({ url, integrity: `sha256:${createHash("sha256").update(TEXT).digest("hex")}` }),
    ).toBe(TEXT);
  });

  it.each([
    ["goes on where it stopped", integrity, [rest("56789")], ["bytes=5-"]],
    ["starts again if the server has no ranges", integrity, [whole], ["bytes=5-"]],
    [
      "starts again if the server refuses the range",
      integrity,
      [status(416), whole],
      ["bytes=5-", undefined],
    ],
    ["starts again if the parts do not fit", integrity, [rest("xxxxx"), whole], ["bytes=5-", undefined]],
    ["starts again if there is no hash", null, [whole], [undefined]],
  ])("after an interruption, %s", async (_, integrity, handlers, ranges) => {
    const { url, requests } = await serve(stalls, ...handlers);
    expect(await fetched({ url, integrity }, await interrupted({ url, integrity }))).toBe(TEXT);
    expect(requests.slice(1).map(({ headers }) => headers.range)).toEqual(ranges);
  });

  it("leaves a stalled reply, and asks for the rest of the same version", async () => {
    const { url, requests } = await serve(stalls, rest("56789"));
    expect(await fetched({ url }, testServices(), { stallMs: 1000 })).toBe(TEXT);
    expect(requests[1]!.headers).toMatchObject({ range: "bytes=5-", "if-range": '"v1"' });
  });

  it("keeps nothing whose hash differs", async () => {
    const { url } = await serve((reply) => reply.end("other"), whole);
    const services = testServices();
    await expect(fetched({ url, integrity }, services)).rejects.toMatchObject({ kind: "download-corrupt" });
    expect(await fetched({ url, integrity }, services)).toBe(TEXT);
  });

  it.each([
    [503, 3, "503, after 3 attempts"],
    [404, 1, "404. Check its name"],
  ])("gives up on %i after %i, and names the URL without credentials", async (code, count, text) => {
    const { url, requests } = await serve(status(code));
    const error = await fetched({ url: `${url.replace("//", "//me:secret@")}?token=secret` }).catch((e) => e);
    expect(error).toMatchObject({ owner: "infrastructure", kind: "download-failed" });
    expect(error.message).toContain(`${url}: the server answered ${text}`);
    expect(error.message).not.toContain("secret");
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(
      Array(count).fill(`Basic ${btoa("me:secret")}`),
    );
  });

  it("follows a redirect to another origin without the credential", async () => {
    const store = await serve(whole);
    const { url, requests } = await serve(status(302, { location: store.url }));
    expect(await fetched({ url, headers: { Authorization: "Bearer x" } })).toBe(TEXT);
    expect([...requests, ...store.requests].map(({ headers }) => headers.authorization)).toEqual([
      "Bearer x",
      undefined,
    ]);
  });

  it("goes through the user's proxy", async () => {
    const { port } = await serve(whole);
    const asked: unknown[] = [];
    const proxy = createServer().on("connect", (request, client) => {
      asked.push(request.url);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(connect(port, "127.0.0.1")).pipe(client);
    });
    const services = testServices({ HTTP_PROXY: `http://127.0.0.1:${await listening(proxy)}` });
    expect(await fetched({ url: "http://127.0.0.2:8080/file" }, services)).toBe(TEXT);
    expect(asked).toEqual(["127.0.0.2:8080"]);
  });
});

describe("npmPackage", () => {
  it.each([
    ["npm_config_registry", (registry) => ({ npm_config_registry: registry })],
    ["~/.npmrc", (registry) => ({ HOME: tempFolder({ ".npmrc": `fund=false\nregistry = ${registry}/\n` }) })],
  ])("unpacks a package once, from the registry in %s", async (_, envFor) => {
    const archive = await tarball([{ name: "package/cli.js", content: TEXT }]);
    const { url, requests } = await serve((reply) => reply.end(archive));
    const services = testServices(envFor(url));
    const request = {
      name: "@org/tool",
      version: "1.2.3",
      integrity: integrityOf(archive),
      into: "tool/1.2.3",
    };

    const folder = await npmPackage(services, request);

    expect(folder).toBe(join(services.home, "downloads/tool/1.2.3"));
    expect(readFileSync(join(folder, "cli.js"), "utf8")).toBe(TEXT);
    expect(await npmPackage(services, request)).toBe(folder);
    expect(requests.map((each) => each.url)).toEqual(["/file/@org/tool/-/tool-1.2.3.tgz"]);
  });
});
