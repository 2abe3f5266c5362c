import type { YamlLimits } from "./yaml-fault.js";

/** The YAML reader, which is too large to load at start-up. */
export function loadYaml(): Promise<typeof import("./yaml.js")> {
  return import("./yaml.js");
}

/** One YAML document as plain data. It rejects with a `YamlFault`. */
export async function parseYaml(
  text: string,
  limits: YamlLimits,
  { numbersAsText = false } = {},
): Promise<unknown> {
  const { keepNumbersAsText, plainOf, readYaml } = await loadYaml();
  const yaml = readYaml(text, limits);
  if (numbersAsText) keepNumbersAsText(yaml);
  return plainOf(yaml);
}
