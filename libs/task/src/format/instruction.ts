import type { Layout } from "./layout.js";

/** Without its leading canary comments. Null if it cannot be read. */
export async function readInstruction(file: string, layout: Layout): Promise<string | null> {
  const text = await layout.text(file);
  if (text === null) return null;
  const lines = text.split("\n");
  const afterCanaries = lines.findIndex((line) => !isCanary(line.trim()));
  const start =
    afterCanaries < 0 ? -1 : lines.findIndex((line, index) => index >= afterCanaries && line.trim());
  if (start >= 0) return lines.slice(start).join("\n");
  layout.findings.add("instruction-empty", `${file} is empty. Say what the agent is to do.`, file);
  return "";
}

function isCanary(line: string): boolean {
  const isComment = line.startsWith("#") || (line.startsWith("<!--") && line.endsWith("-->"));
  return isComment && /canary/i.test(line);
}
