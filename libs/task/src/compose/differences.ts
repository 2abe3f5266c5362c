import type { Scalar } from "yaml";
import { quote } from "../values/keys.js";
import type { Path } from "./document.js";
import type { Reader } from "./reader.js";

const keys = (names: string): RegExp => new RegExp(String.raw`^services/[^/]+/(${names})$`);

const SIZE = keys(String.raw`mem_limit|shm_size|deploy/resources/limits/memory|volumes/\d+/tmpfs/size`);
const CPUS = keys("cpus|deploy/resources/limits/cpus");
const TIME = keys(String.raw`healthcheck/(interval|timeout|start_\w+)`);
const VARIABLE = keys("(environment|build/args)/.+");
const ONLY_TEXT = keys(
  String.raw`image|user|hostname|container_name|restart|(command|entrypoint|healthcheck/test)(/\d+)?|deploy/resources/limits/memory`,
);
/** Compose makes 8 of `010`, 1000 of `1_000`, a time of a date, and `1e+06` of `1000000.0`. */
const OLD_YAML =
  /^[+-]?(0[0-7]+|0b[01]+|\d+(_\d+)+(\.\d*)?|\d{7,}\.\d*|\d{21,}|0?\.0000\d*[1-9]\d*)$|^\d{4}-\d\d?-\d\d?($|T\d)/;

/** Warns of a value that Docker Compose, and so Harbor, refuses or reads otherwise. */
export function noteDifference(reader: Reader, path: Path, text: string, bare: Scalar | null): void {
  const key = path.join("/");
  const source = bare?.source ?? "";
  const refuses = (fix: string): void => reader.differs(path, `is refused by Harbor's Compose. ${fix}`);
  if (bare && typeof bare.value !== "string" && ONLY_TEXT.test(key))
    refuses(`Write ${quote(source)}, in quotes.`);
  else if (source === "0" && TIME.test(key)) refuses("Write 0s.");
  else if (text === "" && (SIZE.test(key) || CPUS.test(key))) refuses("Remove it.");
  else if (SIZE.test(key) && /i$/i.test(text)) refuses(`Write ${text}B.`);
  else if (VARIABLE.test(key) && OLD_YAML.test(source) && !/^0[0-7]$/.test(source))
    reader.differs(path, "is another number or a time to Harbor's Compose. Put it in quotes.");
}
