import { describe, expect, it } from "vitest";
import { headerTemplates, resolveHeaders, resolveVariables, templateNames } from "./variables.js";

describe("variable templates", () => {
  it.each([
    ["${SET}", "${EMPTY}"],
    ["${UNSET:-a:-b}", "a:-b"],
    ["${UNSET:-}", ""],
    ["${EMPTY:-a}", ""],
    ["${toString:-a}", "a"],
    ["Bearer ${SET}", "Bearer ${SET}"],
    ["$SET", "$SET"],
  ])("resolves %s to %j", (written, expected) => {
    expect(resolveVariables({ A: written }, { SET: "${EMPTY}", EMPTY: "" })).toEqual({ A: expected });
  });

  it("names a missing variable as bad usage", () => {
    const error = { kind: "variable-missing", owner: "usage", message: expect.stringContaining("API_KEY") };
    expect(() => resolveVariables({ A: "${API_KEY}" }, {})).toThrow(expect.objectContaining(error));
  });

  it("lists each name once, with a default only if every use has one", () => {
    expect(templateNames({ A: "${X}", B: "${X:-1}", C: "${Y:-}", D: "a ${Z}" })).toEqual([
      { name: "X", hasDefault: false },
      { name: "Y", hasDefault: true },
    ]);
  });
});

describe("templates in headers", () => {
  const resolved = (A, host) => resolveHeaders({ A }, (variables) => resolveVariables(variables, host)).A;

  it("are filled in within the text, once", () => {
    expect(resolved("Basic ${X}:${Y:-y} $X", { X: "$&${Y}" })).toBe("Basic $&${Y}:y $X");
    expect(resolved("${X:-a}-${Y:-b}", {})).toBe("a-b");
  });

  it("are refused if unset, or if they would start another header", () => {
    expect(() => resolved("Bearer ${X}", {})).toThrow("needs the variable X");
    expect(() => resolved("Bearer ${X}", { X: "a\nb" })).toThrow(
      "A would hold a line break. Remove it from X.",
    );
  });

  it("are all listed", () => {
    expect(templateNames(headerTemplates({ A: "${X:-a}-${Y:-b}", B: "Bearer ${X}" }))).toEqual([
      { name: "X", hasDefault: false },
      { name: "Y", hasDefault: true },
    ]);
  });
});
