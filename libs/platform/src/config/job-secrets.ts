import type { Services } from "@benchgate/registry";
import { isSecret } from "@benchgate/runner";
import { resolveVariables, templateNames, usageError, type Variables } from "@benchgate/task";

const SWITCH = /^(true|false|yes|no|0|1)$/i;
const MASKED = /^(.{4}\*{4}.{3}|\*{4})$/s;
const EMBEDDED = /\$\{\w+(:-[^}]*)?\}/g;

/**
 * Keeps the secrets that a job file spells out from everything that is stored. Each becomes a template
 * of a variable that only this run has.
 */
export class JobSecrets {
  readonly variables: Record<string, string> = {};

  constructor(private readonly host: Services["env"]) {}

  /** `where` is the key of `env` in the job file. */
  resolve(where: string, key: string, value: string): string {
    const [template] = templateNames({ value });
    if (template && !template.hasDefault && this.host[template.name] === undefined)
      throw usageError(
        "variable-missing",
        `${where}.${key} reads \${${template.name}}, which is not set. Export it.`,
      );
    if (isSecret(key, value) && MASKED.test(value))
      throw usageError(
        "bad-config",
        `${where}.${key} was masked when the job was saved. Make it \${${key}}, and export that.`,
      );
    return resolveVariables({ value }, this.host).value ?? "";
  }

  /** For trials: the same variables, with no secret's value among them. */
  hide(where: string, env: Variables = {}): Variables {
    return mapValues(env, (key, written) => {
      // It is read where the trial runs, which may be a worker.
      if (templateNames({ written }).some(({ hasDefault }) => !hasDefault)) return written;
      const value = this.resolve(where, key, written);
      if (!holdsSecret(key, written) || SWITCH.test(written)) return written;
      return this.#hostTemplate(key, written) ?? this.#keep(key, value);
    });
  }

  /** A header may have templates within its text, as in `Bearer ${TOKEN}`. */
  hideHeaders(where: string, headers: Variables): Variables {
    return mapValues(headers, (key, written) => {
      if (templateNames({ written }).length > 0) return this.hide(where, { [key]: written })[key] ?? "";
      const value = this.resolve(where, key, written).replace(EMBEDDED, (part) =>
        this.resolve(where, key, part),
      );
      return value !== written || holdsSecret(key, written) || /cookie/i.test(key)
        ? this.#keep(key, value)
        : written;
    });
  }

  /** For Harbor's files, in Harbor's form. */
  mask(env: Variables = {}): Variables {
    return mapValues(env, (key, written) => {
      if (!holdsSecret(key, written)) return written;
      const [template] = templateNames({ written });
      if (template) return `\${${template.name}}`;
      return (
        this.#hostTemplate(key, written) ??
        (written.length <= 8 ? "****" : `${written.slice(0, 4)}****${written.slice(-3)}`)
      );
    });
  }

  #hostTemplate(key: string, written: string): string | undefined {
    const [template] = templateNames({ written });
    if (template) return this.host[template.name] === undefined ? undefined : `\${${template.name}}`;
    return this.host[key] === written ? `\${${key}}` : undefined;
  }

  #keep(key: string, value: string): string {
    const stem = `BENCHGATE_SECRET_${key.toUpperCase().replace(/\W/g, "_")}`;
    let name = stem;
    for (let next = 2; (this.variables[name] ?? value) !== value; next++) name = `${stem}_${next}`;
    this.variables[name] = value;
    return `\${${name}}`;
  }
}

/** A template's default is spelt out too. */
function holdsSecret(key: string, written: string): boolean {
  const spelt = written.replace(/^\$\{[^}:]+(?::-(.*))?\}$/s, "$1");
  return spelt !== "" && isSecret(key, spelt);
}

function mapValues(env: Variables, change: (key: string, value: string) => string): Variables {
  return Object.fromEntries(Object.entries(env).map(([key, value]) => [key, change(key, value)]));
}

/** Options are stored as they are, so none may be a secret. */
export function refuseSecretOptions(where: string, options: Readonly<Record<string, unknown>> = {}): void {
  const [key] =
    Object.entries(options).find(
      ([name, value]) =>
        /(api_?key|secret|password|token)$/i.test(name) &&
        typeof value === "string" &&
        holdsSecret("KEY", value),
    ) ?? [];
  if (key !== undefined)
    throw usageError(
      "bad-config",
      `${where}.${key} would be stored with the job. Give the secret in a variable.`,
    );
}
