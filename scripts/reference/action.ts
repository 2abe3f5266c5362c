import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { code, plain, table } from "./markdown.js";

type Entries = Record<string, { description: string; default?: string }>;

const { inputs, outputs } = parse(
  readFileSync(new URL("../../action.yml", import.meta.url), "utf8"),
) as Record<"inputs" | "outputs", Entries>;

export function inputsReference(): string {
  return table(
    ["Input", "Means"],
    Object.entries(inputs).map(([name, it]) => [
      code(name),
      plain(it.description) + (it.default ? ` Default: ${code(it.default)}.` : ""),
    ]),
  );
}

export function outputsReference(): string {
  return table(
    ["Output", "Is"],
    Object.entries(outputs).map(([name, { description }]) => [code(name), plain(description)]),
  );
}
