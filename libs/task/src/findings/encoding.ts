import { isUtf8 } from "node:buffer";
import { decodeText, lineAt } from "../files/text.js";
import type { Findings } from "./rules.js";

const SAVE = "Save it as UTF-8 without a byte-order mark.";
const LONE_CR = /\r(?!\n)/;

/** Who reads the file in Harbor. Docker passes over a UTF-8 mark and takes any bytes, and YAML passes over the mark. */
type Consumer = "python" | "yaml" | "docker";

function consumerOf(file: string): Consumer {
  if (/Dockerfile$|\.dockerignore$/.test(file)) return "docker";
  return file.endsWith(".yaml") ? "yaml" : "python";
}

/** A file's text with LF line endings. Null, with a finding, if its encoding cannot be told. */
export function textOf(
  file: string,
  bytes: Buffer,
  findings: Findings,
  consumer = consumerOf(file),
): string | null {
  const decoded = decodeText(bytes);
  const text = decoded.replace(/\r\n?/g, "\n");
  const lineOf = (char: string): number => lineAt(text, text.indexOf(char));
  const isUtf16 = ["fffe", "feff"].includes(bytes.toString("hex", 0, 2));
  const isForBuilder = consumer === "docker";
  if (text.includes("\0")) {
    const message = `${file} holds NUL bytes, so it is not text, or is UTF-16 or UTF-32. ${SAVE}`;
    findings.add("file-encoding", message, file, lineOf("\0"));
    return null;
  }
  if (isUtf16) {
    findings.add("harbor-differs", `${file} is UTF-16, which Harbor cannot read. ${SAVE}`, file);
  } else if (!isUtf8(bytes)) {
    const lines = text.split("\n");
    const index = lines.findIndex((line) => line.includes("\ufffd") && !(isForBuilder && /^\s*#/.test(line)));
    if (index < 0) return text;
    findings.add(
      "file-encoding",
      `${file} is not UTF-8, so a character here is unknown. ${SAVE}`,
      file,
      index + 1,
    );
    return null;
  } else if (bytes.toString("hex", 0, 3) === "efbbbf" && consumer === "python") {
    const message = `${file} starts with a byte-order mark, which Harbor takes for part of the first line. ${SAVE}`;
    findings.add("harbor-differs", message, file, 1);
  } else if (isForBuilder && bytes.includes("\r") && !bytes.includes("\n")) {
    const message = `${file} ends its lines with CR alone, so Docker reads it as one line. Save it with LF.`;
    findings.add("harbor-differs", message, file, 1);
  } else if (file === "task.toml" && LONE_CR.test(decoded)) {
    const message = `${file} has a carriage return with no line feed. That is not TOML, and Python's tomllib refuses it. Save the file with LF.`;
    findings.add("harbor-differs", message, file, lineAt(decoded, decoded.search(LONE_CR)));
  }
  return text;
}
