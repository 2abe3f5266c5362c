import { join, posix, relative, resolve } from "node:path";
import { codeOf, isBenchgateError } from "../errors.js";
import type { Entry, SpecialEntry } from "../files/entries.js";
import { readInside, resolveInside } from "../files/inside.js";
import { textOf } from "../findings/encoding.js";
import { Findings } from "../findings/rules.js";
import type { Finding, Severity } from "../results/finding.js";
import type { ComposeVariable, Variables } from "../model/task.js";
import type { Path, YamlFile } from "./document.js";
import { readEnvFile } from "./env-file.js";
import type { Lookup } from "./interpolate.js";

export interface ComposeScope {
  /** Harbor's variables and the task's. Undefined is a value that only a run knows. */
  own: Readonly<Record<string, string | undefined>>;
  /** The host's variables that the run may see. Null before a run, when a value that needs one is not judged. */
  host: Readonly<Record<string, string | undefined>> | null;
}

const spell = (path: Path): string =>
  path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
    .join("")
    .replace(/^\./, "")
    .slice(0, 200);
const overlap = (a: Path, b: Path): boolean => a.slice(0, b.length).every((key, index) => key === b[index]);

/** One reading of a Compose file: its variables, its paths, and what is wrong with it. */
export class Reader {
  readonly findings: Finding[] = [];
  readonly ownOnly: Finding[] = [];
  readonly variables: ComposeVariable[] = [];
  /** The file's folder, relative to the task. */
  readonly folder: string;
  /** From the `.env` beside it. */
  defaults: Variables = {};
  readonly #unknown: Path[] = [];

  constructor(
    private readonly dir: string,
    readonly file: string,
    readonly yaml: YamlFile,
    readonly scope: ComposeScope,
  ) {
    this.folder = posix.dirname(file);
  }

  invalid(path: Path, message: string): void {
    if (this.#unknown.some((other) => other.length <= path.length && overlap(other, path))) return;
    this.findings.push(this.#finding("compose-invalid", path, message));
  }

  unsupported(path: Path, advice = "Remove it, or run this task with Harbor."): void {
    const message = `is not supported, and a score without it could be wrong. ${advice}`;
    this.findings.push(this.#finding("unsupported", path, message));
  }

  idle(path: Path, reason: string): void {
    this.findings.push(this.#finding("no-effect", path, `has no effect: ${reason}. Remove it.`, "warning"));
  }

  restrict(path: Path, why: string): void {
    const message = `is not taken from a pull request, as ${why}. Remove it.`;
    this.ownOnly.push(this.#finding("compose-not-allowed", path, message));
  }

  lookup(path: Path, file = this.file, line = this.yaml.lineOf(path)): Lookup {
    return (name, need) => {
      const { own, host } = this.scope;
      const from = (source: ComposeScope["host"]): string | undefined =>
        source && Object.hasOwn(source, name) ? source[name] : undefined;
      const isOwn = Object.hasOwn(own, name);
      const fallback = from(this.defaults);
      if (!isOwn) this.variables.push({ name, need: fallback === undefined ? need : "optional", file, line });
      const value = isOwn ? from(own) : (from(host) ?? fallback);
      if (!host && value === undefined && need !== "optional") this.#unknown.push(path);
      return value;
    };
  }

  /** Pairs in which a name alone takes the variable's value, and is left out if that is not set. */
  filled(path: Path, pairs: Readonly<Record<string, string | null>> = {}): Variables {
    return Object.fromEntries(
      Object.entries(pairs).flatMap(([name, written], index) => {
        const line = Math.max(this.yaml.lineOf([...path, name]), this.yaml.lineOf([...path, index]));
        const value = written ?? this.lookup([...path, name], this.file, line)(name, "wanted");
        return value === undefined ? [] : [[name, value]];
      }),
    );
  }

  /** The path in the task for one that is written relative to `base`. Null if it lies outside. */
  inTask(written: string, base = this.folder): string | null {
    const path = relative(this.dir, resolve(this.dir, base, written)).replaceAll("\\", "/") || ".";
    return written.startsWith("~") || `${path}/`.startsWith("../") ? null : path;
  }

  onHost(written: string): string {
    return resolve(join(this.dir, this.folder), written);
  }

  /** What a path of the task leads to: null if nothing is there, and undefined, with a finding, if it is refused. */
  find(path: Path, inTask: string): Promise<Entry | SpecialEntry | null | undefined> {
    return this.#attempt(path, () => resolveInside(this.dir, inTask));
  }

  /** The real path of a file or a folder that has to be in the task. Null, with a finding, if it is not. */
  async require(
    path: Path,
    written: string,
    type: "file" | "folder",
    base = this.folder,
  ): Promise<string | null> {
    const inTask = /^(\w+:\/\/|git@)/.test(written) ? null : this.inTask(written, base);
    const entry = inTask === null ? null : await this.find(path, inTask);
    if (entry?.type === type) return entry.path;
    if (inTask === null)
      this.invalid(path, `names ${written}, which is outside the task's folder. Put a copy in the task.`);
    else if (entry !== undefined)
      this.invalid(path, `needs the ${type} ${inTask}, which the task lacks. Add it, or mend the path.`);
    return null;
  }

  differs(path: Path, message: string): void {
    this.findings.push(this.#finding("harbor-differs", path, message, "warning"));
  }

  async envFile(path: Path, file: string): Promise<Variables> {
    const bytes = await this.#attempt(path, () => readInside(this.dir, file));
    if (!bytes) return {};
    const found = new Findings();
    const text = textOf(file, bytes, found, "docker");
    this.findings.push(...found.list());
    const { variables, badLine } = readEnvFile(text ?? "", (line) => this.lookup([file], file, line));
    if (badLine !== null) {
      const message = "Compose cannot read this line. Write NAME=value, and close its quotes and braces.";
      this.findings.push({ rule: "compose-invalid", severity: "error", message, file, line: badLine });
    }
    return Object.fromEntries(variables);
  }

  async #attempt<T>(path: Path, access: () => Promise<T>): Promise<T | undefined> {
    try {
      return await access();
    } catch (error) {
      if (isBenchgateError(error)) this.invalid(path, `is refused: ${error.message}`);
      else if (codeOf(error) === "EACCES")
        this.invalid(path, "cannot be read. Run chmod -R u+rX on the task.");
      else throw error;
      return undefined;
    }
  }

  #finding(rule: string, path: Path, said: string, severity: Severity = "error"): Finding {
    const message = `${spell(path) || "The file"} ${said}`;
    return { rule, severity, message, file: this.file, line: this.yaml.lineOf(path) };
  }
}
