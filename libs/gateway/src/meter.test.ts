import { expect, it } from "vitest";
import { Meter } from "./meter.js";

function meter(text: string, chunkBytes: number, isEventStream = true) {
  const events = [];
  const made = new Meter({ read: (event) => events.push(event) }, isEventStream);
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkBytes) made.push(bytes.subarray(at, at + chunkBytes));
  made.end();
  return { events, reading: made.reading };
}

it.each(["\n", "\r\n"])("reads events with the line ending %j, wherever the chunks end", (ending) => {
  const lines = [
    ": ping",
    "",
    "event: a",
    'data: {"a":',
    'data: "é"}',
    "",
    "error: full",
    "",
    'data:{"b":1}',
  ];
  for (const chunkBytes of [1, 2, 3, 1000]) {
    const { events, reading } = meter(lines.join(ending), chunkBytes);
    expect([events, reading.error]).toEqual([[{ a: "é" }, { b: 1 }], { message: "full" }]);
  }
});

it.each([10, 2 ** 20])("reads the event after one that is %i characters too long", (over) => {
  const { events } = meter(`data: "${"x".repeat(16 * 2 ** 20 + over)}"\n\ndata: {"b":1}\n\n`, 60_000);
  expect(events.at(-1)).toEqual({ b: 1 });
  expect(events).toHaveLength(over === 10 ? 2 : 1);
});

it("takes a whole reply that is too long to read for an answer", () => {
  const { events, reading } = meter(`{"a":"${"x".repeat(16 * 2 ** 20)}"}`, 60_000, false);
  expect([events, reading.answered, reading.stop]).toEqual([[], true, "unknown"]);
});
