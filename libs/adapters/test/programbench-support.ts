import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { type IncomingMessage, createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { service } from "#test/needs";
import { listening } from "../../network/test/web.js";

export const programbench = service("ProgramBench", "BENCHGATE_TEST_PROGRAMBENCH");
export const benchflow = service("BenchFlow", "BENCHGATE_TEST_BENCHFLOW");
export const cleanroom = service("the stand-in clean-room image", "BENCHGATE_TEST_CLEANROOM_IMAGE");

export const FIXTURE = "testorg__calculator.abc1234";

/** A path in the `data` folder of the installed package. */
export const shipped = (path: string) =>
  join(process.env.BENCHGATE_TEST_PROGRAMBENCH!, "lib/python3.13/site-packages/programbench/data", path);

export const sha256 = (content) => createHash("sha256").update(content).digest("hex");

/** Runs a script with the Python of a prefix, and parses what it prints. */
export async function python(prefix: string, script: string, args: string[], env = {}) {
  const command = ["-B", "-W", "ignore", "-c", script, ...args];
  const options = { env: { ...process.env, ...env } };
  return JSON.parse((await promisify(execFile)(join(prefix, "bin/python"), command, options)).stdout);
}

/** The files of one instance in a checkout. */
export function instanceFiles(id: string, branches: object, yaml = "") {
  const dir = `src/programbench/data/tasks/${id}`;
  return {
    [`${dir}/task.yaml`]: `repository: acme/tool\ncommit: 1a2b3c4\nlanguage: c\n${yaml}`,
    [`${dir}/tests.json`]: JSON.stringify({ branches }),
  };
}

/**
 * Stands in for the Hugging Face hub, which lists files and redirects each download to another origin.
 * `faults` can be changed at any time: `cuts` downloads end half way, `served` replaces the content,
 * `status` answers everything, and `inGit` lists files with Git's hash alone.
 */
export async function loopbackHub(files: Record<string, string | Buffer>) {
  const faults = { cuts: 0, served: null as string | null, status: 0, inGit: false };
  const requests: IncomingMessage[] = [];
  const downloads: IncomingMessage[] = [];

  const storage = createServer((request, reply) => {
    downloads.push(request);
    const content = Buffer.from(faults.served ?? files[request.url!.slice(1)]);
    const from = Number(/\d+/.exec(request.headers.range ?? "0")![0]);
    const range = from > 0 && { "content-range": `bytes ${from}-${content.length - 1}/${content.length}` };
    reply.writeHead(range ? 206 : 200, { "content-length": content.length - from, ...range });
    if (faults.cuts-- > 0) reply.write(content.subarray(from, content.length / 2), () => reply.socket!.end());
    else reply.end(content.subarray(from));
  });
  const storagePort = await listening(storage);

  function entryOf([path, content]) {
    const oid = createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex");
    const lfs = !faults.inGit && { lfs: { oid: sha256(content), size: content.length, pointerSize: 130 } };
    return { type: "file", path, oid, size: content.length, ...lfs };
  }
  const hub = createServer((request, reply) => {
    requests.push(request);
    const [, action, path] = /\/(tree|resolve)\/[^/]+\/(.*)/.exec(request.url!) ?? [];
    const found = Object.entries(files).filter(([name]) => name.startsWith(path));
    if (faults.status || found.length === 0) reply.writeHead(faults.status || 404).end();
    else if (action === "tree") reply.end(JSON.stringify(found.map(entryOf)));
    else
      reply
        .writeHead(302, { location: `http://${request.headers.host.split(":")[0]}:${storagePort}/${path}` })
        .end();
  });
  return { endpoint: `http://127.0.0.1:${await listening(hub)}`, faults, requests, downloads };
}
