import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { testServices } from "../../../../downloads/test/sandboxes.js";
import { loopbackHub } from "../../../test/programbench-support.js";
import { blobFinder } from "./blobs.js";

const PATH = "acme__wc.1/tests/aa.tar.gz";
const CONTENT = "0123456789";

async function setUp() {
  const files = { [PATH]: CONTENT, "acme__wc.1/tests/bb.tar.gz": "other" };
  const hub = await loopbackHub(files);
  const services = testServices();
  /** Each call stands for a new run with the same cache. */
  async function read({ settings = {}, env = {}, taskDir = null, id = "acme__wc.1", branch = "aa" } = {}) {
    const findBlob = blobFinder({ ...services, env: { HF_ENDPOINT: hub.endpoint, ...env } }, settings);
    return readFileSync(await findBlob(id, branch, new AbortController().signal, taskDir), "utf8");
  }
  return { ...hub, files, read };
}

const ours = (kind, text) => ({ owner: "infrastructure", kind, message: expect.stringContaining(text) });

describe("ProgramBench's test blobs", () => {
  it("come from the task, else the setting's folder, else the variable's, with no request", async () => {
    const { read, requests } = await setUp();
    const env = { PROGRAMBENCH_BLOB_DIR: tempFolder({ [PATH]: "variable" }) };
    const settings = { blobDir: tempFolder({ [PATH]: "setting" }) };
    const taskDir = tempFolder({ "tests/blobs/aa.tar.gz": "task" });
    expect(await read({ env, settings, taskDir })).toBe("task");
    expect(await read({ env, settings, taskDir: tempFolder() })).toBe("setting");
    expect(await read({ env })).toBe("variable");
    await expect(read({ env, branch: "bb" })).rejects.toMatchObject(ours("blob-missing", "bb.tar.gz"));
    await expect(read({ env: { PROGRAMBENCH_HF_REVISION: "" } })).rejects.toThrow("turned off");
    expect(requests).toEqual([]);
  });

  it("are downloaded when asked for, once, and the token goes to the hub alone", async () => {
    const { read, requests, downloads } = await setUp();
    const env = { HF_TOKEN: "made-up" };
    expect([await read({ env }), await read({ env })]).toEqual([CONTENT, CONTENT]);
    expect(requests[1].url).toBe(`/datasets/programbench/ProgramBench-Tests/resolve/main/${PATH}`);
    expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set(["Bearer made-up"]),
    );
    expect(downloads.map(({ url, headers }) => [url, headers.authorization])).toEqual([
      [`/${PATH}`, undefined],
    ]);
  });

  it("follow a revision that moves, and serve from the cache while the hub refuses", async () => {
    const { read, files, faults } = await setUp();
    await read();
    files[PATH] = "newer";
    expect(await read()).toBe("newer");
    faults.status = 403;
    expect(await read()).toBe("newer");
  });

  it("need no request a second time if the revision is a commit", async () => {
    const { read, requests } = await setUp();
    const settings = { hfRepo: "acme/tests", hfRevision: "c".repeat(40) };
    await read({ settings });
    await read({ settings });
    expect(requests.map(({ url }) => url)).toEqual([
      `/api/datasets/acme/tests/tree/${settings.hfRevision}/acme__wc.1/tests`,
      `/datasets/acme/tests/resolve/${settings.hfRevision}/${PATH}`,
    ]);
  });

  it("go on from where a download broke off", async () => {
    const { read, files, faults, downloads } = await setUp();
    files[PATH] = CONTENT.repeat(400_000);
    faults.cuts = 1;
    expect((await read()) === files[PATH]).toBe(true);
    expect(downloads.map(({ headers }) => headers.range)).toEqual([
      undefined,
      expect.stringMatching(/^bytes=[1-9]/),
    ]);
  });

  it.each([false, true])("are refused, and not kept, with a wrong hash (held by Git: %s)", async (inGit) => {
    const { read, faults } = await setUp();
    Object.assign(faults, { inGit, served: "9876543210" });
    await expect(read()).rejects.toMatchObject(ours("download-corrupt", PATH));
    faults.served = null;
    expect(await read()).toBe(CONTENT);
  });

  it("are our error where the hub lacks the instance or the branch", async () => {
    const { read } = await setUp();
    await expect(read({ id: "acme__other.1" })).rejects.toMatchObject(ours("download-failed", "404"));
    await expect(read({ branch: "cc" })).rejects.toMatchObject(ours("blob-missing", "cc.tar.gz"));
  });
});
