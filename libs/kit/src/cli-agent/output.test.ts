import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { Lines } from "./lines.js";
import { RawLog } from "./raw-log.js";
import { TrajectoryWriter } from "./trajectory.js";
import fc from "fast-check";

describe("Lines", () => {
  it("gives the lines that are not too long, wherever the chunks end", () => {
    const line = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\r"), minLength: 1 });
    const property = fc.property(fc.array(line), fc.integer({ min: 1, max: 30 }), (written, size) => {
      const bytes = Buffer.from(written.join("\n"));
      const lines = new Lines(12);
      const read = [];
      for (let at = 0; at < bytes.length; at += size) read.push(...lines.take(bytes.subarray(at, at + size)));
      expect([...read, ...lines.end()]).toEqual(written.filter((text) => Buffer.byteLength(text) <= 12));
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("RawLog", () => {
  it("keeps whole lines up to its size, and says once that the rest was cut", () => {
    const path = join(tempFolder(), "log");
    const log = new RawLog(path, 10);
    for (const line of ["one", "two", "three", "4"]) log.add(line);
    log.close();
    expect(readFileSync(path, "utf8")).toBe("one\ntwo\n[The rest of the output was cut.]\n");
  });
});

describe("TrajectoryWriter", () => {
  function recorder(room?: number) {
    const recorded = [];
    return { recorded, steps: new TrajectoryWriter((step) => recorded.push(step), room) };
  }

  it("keeps each result with its own call when an agent and a subagent take turns", () => {
    const { recorded, steps } = recorder();
    steps.call({}, "a", "delegate", {});
    steps.call({ subagent: "s" }, "b", "shell", {});
    steps.call({}, "c", "shell", {});
    for (const id of ["b", "unknown", "a"]) steps.result(id, id);
    steps.say({}, "Done.");

    expect(recorded).toMatchObject([
      {
        tool_calls: [{ tool_call_id: "a" }, { tool_call_id: "c" }],
        observation: { results: [{ content: "a" }] },
      },
      { extra: { subagent: "s" }, observation: { results: [{ content: "b" }] } },
      { message: "Done." },
    ]);
  });

  it("keeps the start and the end of a long text, and splits no character", () => {
    const { recorded, steps } = recorder();
    steps.say({}, `<${"😀".repeat(100_000)}>`);
    const [{ message }] = recorded;
    expect(message).toMatch(/^<😀[^]*\n\[134466 characters were cut\.\]\n[^]*😀>$/u);
    expect(message.isWellFormed()).toBe(true);
  });

  it("stops growing at its limit, says so once, and still notices a tool call", () => {
    const { recorded, steps } = recorder(10_000);
    for (let id = 0; id < 1000; id++) steps.say({ id: String(id) }, "x".repeat(100));
    steps.call({}, "late", "shell", {});

    expect(JSON.stringify(recorded).length).toBeLessThan(10_000);
    expect(recorded.filter(({ source }) => source === "system")).toEqual([recorded.at(-1)]);
    expect(steps.acted).toBe(true);
  });
});
