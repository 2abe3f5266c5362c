import { createHash } from "node:crypto";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { pack } from "tar-stream";
import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { BATCH, chainsOf } from "../src/client/chains.js";
import { cappedToWorkers } from "../src/client/requirements.js";
import { membersUnder } from "../src/store/archive.js";
import { Blobs } from "../src/store/blobs.js";
import { FolderStore } from "../src/store/folder.js";
import { claim, close, NOTHING } from "../src/workflows/account.js";

describe("bundles", () => {
  function setUp() {
    const [root, scratch] = [tempFolder(), tempFolder()];
    const blobs = new Blobs(new FolderStore(root), "b");
    const out = join(scratch, "out");
    return {
      root,
      scratch,
      blobs,
      out,
      unpack: (digest, options?) => blobs.unpack(digest, scratch, () => out, options),
    };
  }

  it("keep modes, links and empty folders, and have one digest whatever their files' times", async () => {
    const { blobs, scratch, out, unpack } = setUp();
    const long = `${"é".repeat(90)}/${"n".repeat(200)}`;
    const dir = tempFolder({ "a/run": "x", secret: "", [long]: "y" });
    chmodSync(join(dir, "a/run"), 0o775);
    chmodSync(join(dir, "secret"), 0o600);
    mkdirSync(join(dir, "empty"));
    symlinkSync("/usr/bin/env", join(dir, "link"));
    const digest = await blobs.putArchive(membersUnder(dir), scratch);
    utimesSync(join(dir, "secret"), 5, 5);
    expect(await blobs.putArchive(membersUnder(dir), scratch)).toBe(digest);
    await unpack(digest);
    expect(["a/run", "secret"].map((name) => statSync(join(out, name)).mode & 0o777)).toEqual([0o775, 0o600]);
    expect([
      readlinkSync(join(out, "link")),
      existsSync(join(out, "empty")),
      readFileSync(join(out, long), "utf8"),
    ]).toEqual(["/usr/bin/env", true, "y"]);
  });

  it("are refused, before anything is unpacked, if they do not match their digest", async () => {
    const { blobs, root, scratch, out, unpack } = setUp();
    const digest = await blobs.putArchive([{ name: "a", text: "1" }], scratch);
    const other = await blobs.putArchive([{ name: "a", text: "0" }], scratch);
    writeFileSync(join(root, "b", digest), readFileSync(join(root, "b", other)));
    await expect(unpack(digest)).rejects.toThrow(
      `b/${digest} in the store ${root} does not match its digest`,
    );
    expect(existsSync(out)).toBe(false);
  });

  it.each([
    ["a path that climbs", [{ name: "../escaped" }], true],
    [
      "a path through a link",
      [{ name: "up", type: "symlink", linkname: ".." }, { name: "up/escaped" }],
      true,
    ],
    [
      "a file in a link's place",
      [{ name: "up", type: "symlink", linkname: "../escaped" }, { name: "up" }],
      true,
    ],
    ["a link among logs", [{ name: "up", type: "symlink", linkname: ".." }], false],
  ])("refuse %s", async (_name, headers, links) => {
    const { root, scratch, unpack } = setUp();
    const tar = pack();
    for (const header of headers) tar.entry(header, "");
    tar.finalize();
    const bytes = gzipSync(await buffer(tar));
    const digest = createHash("sha256").update(bytes).digest("hex");
    mkdirSync(join(root, "b"));
    writeFileSync(join(root, "b", digest), bytes);
    await expect(unpack(digest, { links })).rejects.toThrow("cannot be unpacked");
    expect(existsSync(join(scratch, "escaped"))).toBe(false);
  });
});

describe("a job's workflows", () => {
  it("hold each trial once, in small batches, and keep every limit", () => {
    const limit = fc.integer({ min: 1, max: 150 });
    const property = fc.property(
      fc.array(fc.nat(7), { maxLength: 600, size: "max" }),
      limit,
      limit,
      limit,
      (kinds, ...limits) => {
        const limitsOf = (id) =>
          limits.flatMap((most, bit) => (kinds[id] & (1 << bit) ? [{ group: `g${bit}`, limit: most }] : []));
        const chains = chainsOf(
          kinds.map((_kind, id) => ({ id })),
          limitsOf,
        );
        const batches = chains.flatMap((chain) => chain.batches);
        expect(
          batches
            .flat()
            .map(({ id }) => id)
            .sort((a, b) => a - b),
        ).toEqual([...kinds.keys()]);
        expect(
          batches.every(({ length }) => length <= BATCH) && chains.every(({ window }) => window > 0),
        ).toBe(true);
        for (const [bit, most] of limits.entries()) {
          const own = chains.filter((chain) => chain.batches.flat().some(({ id }) => kinds[id] & (1 << bit)));
          expect(own.reduce((total, { window }) => total + window, 0)).toBeLessThanOrEqual(most);
        }
      },
    );
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it("ask for no more than some worker has", () => {
    const workers = [2, 8].map((cpus) => ({ resources: { cpus, memoryMb: 1000 * cpus } }));
    expect([
      cappedToWorkers({ cpus: 4, memoryMb: 0 }, workers),
      cappedToWorkers({ cpus: 20, memoryMb: 500 }, workers),
    ]).toEqual([
      { cpus: 4, memoryMb: 0 },
      { cpus: 8, memoryMb: 500 },
    ]);
  });
});

describe("a run's account", () => {
  const usd = (amount) => ({ usd: amount, tokens: 0 });
  function setUp(runUsd, trialUsd = null) {
    const account = { spent: NOTHING, holdings: {} };
    const budgets = { run: { usd: runUsd, tokens: null }, trial: { usd: trialUsd, tokens: null } };
    const ask = (holder, wanted, { spent = 0, now = 0, trial = holder, earlier = 0 } = {}) =>
      claim(
        account,
        {
          holder,
          trial,
          spent: usd(spent),
          reserved: NOTHING,
          wanted: usd(wanted),
          earlier: usd(earlier),
          budgets,
          leaseMs: 10,
        },
        now,
      );
    return { account, ask };
  }

  it("has a request wait for reservations in flight, and counts those of a silent holder as spent", () => {
    const { ask } = setUp(10);
    expect(ask("a", 6)).toEqual({ shortfall: null, spare: false });
    expect(ask("b", 6).shortfall).toMatchObject({ scope: "run", crowded: true });
    expect(ask("b", 6, { now: 11 }).shortfall).toMatchObject({ crowded: false, spent: 6 });
    ask("a", 0, { spent: 1, now: 12 });
    expect(ask("b", 6, { now: 13 }).shortfall).toBeNull();
  });

  it("charges a trial for its killed tries and its earlier rounds", () => {
    const { account, ask } = setUp(100, 10);
    ask("first", 4, { trial: "t", earlier: 3 });
    expect(ask("second", 4, { trial: "t", earlier: 3 }).shortfall).toMatchObject({
      scope: "trial",
      crowded: false,
      spent: 7,
    });
    expect([close(account, "t"), account]).toEqual([usd(4), { spent: usd(4), holdings: {} }]);
  });

  it("grants spare room only while the budget is far off", () => {
    expect([setUp(5000).ask("a", 1).spare, setUp(500).ask("a", 1).spare]).toEqual([true, false]);
  });
});
