import fc from "fast-check";
import { expect, it } from "vitest";
import { findCommand, parseCommand } from "./command.js";

it("gives back a comment's options, in any order and spacing", () => {
  const names = fc.uniqueArray(fc.stringMatching(/^[b-zé][\w /:-]{0,5}\w$/), { minLength: 1, maxLength: 3 });
  const options = fc.record(
    { tasks: names, agents: names, attempts: fc.integer({ min: 1, max: 99 }), fresh: fc.constant(true) },
    { requiredKeys: [] },
  );
  const gap = fc.constantFrom(" ", "  ", "\t", "\u00a0");
  const property = fc.property(options, fc.nat(4), gap, (given, turn, space) => {
    const words = Object.entries(given).map(([key, value]) => (value === true ? key : `${key}="${value}"`));
    words.push("ABCDEF1");
    const line = ["/benchgate", ...words.slice(turn), ...words.slice(0, turn)].join(space);
    const command = findCommand(`> /benchgate fresh\r\n\r\n${line} \r\nThanks.`, "/benchgate");
    expect(parseCommand(command)).toEqual({ sha: "abcdef1", options: { ...given } });
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
