import type { Config } from "@benchgate/config";
import type { Services } from "@benchgate/registry";
import {
  isSecret,
  maskSecrets,
  maskSecretsIn,
  resolveVariables,
  secretsOf,
  SECRET_MASK,
  STAND_IN_PREFIX,
  templateNames,
  usageError,
  type Variables,
} from "@benchgate/task";

/** As we and Harbor mask a secret in a saved job. */
const MASKED = /^(.{4}\*{4}.{3}|\*{4})$/s;
const EMBEDDED = /\$\{\w+(:-[^}]*)?\}/g;

/**
 * Keeps the secrets that a job file spells out from everything that is stored. Each becomes a template
 * of a variable that only this run has.
 */
export class JobSecrets {
  readonly variables: Record<string, string> = {};

  constructor(readonly host: Services["env"]) {}

  /** `where` is the key of `env` in the job file. */
  resolve(where: string, key: string, value: string): string {
    const [template] = templateNames({ value });
    if (template && !template.hasDefault && this.host[template.name] === undefined)
      throw usageError(
        "variable-missing",
        `${where}.${key} reads \${${template.name}}, which is not set. Export it.`,
      );
    if (secretsOf(key, value).some((secret) => MASKED.test(secret)))
      throw usageError(
        "bad-config",
        `${where}.${key} was masked when the job was saved. Make it \${${key}}, and export that.`,
      );
    return resolveVariables({ value }, this.host).value ?? "";
  }

  /** The variables as trials get them, with a template in place of each secret. */
  hide(where: string, env: Variables = {}): Variables {
    return mapValues(env, (key, written) => {
      // It is read where the trial runs, which may be a worker.
      if (templateNames({ written }).some(({ hasDefault }) => !hasDefault)) return written;
      const value = this.resolve(where, key, written);
      if (!holdsSecret(key, written)) return written;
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
      return value !== written || holdsSecret(key, written) ? this.#keep(key, value) : written;
    });
  }

  /** Hides the secrets in plain data, such as options. Only a value's secret part is replaced. `owner` starts the variables' names. */
  hideIn<T>(where: string, data: T, owner: readonly string[] = []): T {
    return maskSecretsIn(data, (secret, path) => {
      if (!MASKED.test(secret)) return this.#keep([...owner, ...path].join("_"), secret);
      const message = `${[where, ...path].join(".")} was masked when the job was saved. Give its value again.`;
      throw usageError("bad-config", message);
    });
  }

  /** A variable is named after its plugin and its option, so that `resume` can find it in the file again. */
  hideOptions(config: Config): Config {
    const kinds = Object.entries(config.options).map(([kind, byName]) => [
      kind,
      this.hideIn(`options.${kind}`, byName),
    ]);
    return { ...config, options: Object.fromEntries(kinds) as Config["options"] };
  }

  /** Masks the secrets among variables, for the files that Harbor reads. */
  mask(env: Variables = {}): Variables {
    return mapValues(env, (key, written) => {
      if (!holdsSecret(key, written)) return written;
      const [template] = templateNames({ written });
      if (template) return `\${${template.name}}`;
      return this.#hostTemplate(key, written) ?? maskSecrets(written, key, harborMask);
    });
  }

  /** The variables that stand in for these secrets, less those that the host has set, which win. */
  get unset(): Variables {
    return Object.fromEntries(Object.entries(this.variables).filter(([name]) => !(name in this.host)));
  }

  #hostTemplate(key: string, written: string): string | undefined {
    const [template] = templateNames({ written });
    if (template) return this.host[template.name] === undefined ? undefined : `\${${template.name}}`;
    return this.host[key] === written ? `\${${key}}` : undefined;
  }

  #keep(key: string, value: string): string {
    const stem = `${STAND_IN_PREFIX}${key.toUpperCase().replace(/\W/g, "_")}`;
    let name = stem;
    for (let next = 2; (this.variables[name] ?? value) !== value; next++) name = `${stem}_${next}`;
    this.variables[name] = value;
    return `\${${name}}`;
  }
}

/** Harbor shows seven characters of a secret. That names a long key, but would give most of a password away. */
function harborMask(secret: string): string {
  return secret.length < 24 ? SECRET_MASK : `${secret.slice(0, 4)}${SECRET_MASK}${secret.slice(-3)}`;
}

/** A template's default is spelt out too. */
function holdsSecret(key: string, written: string): boolean {
  const spelt = written.replace(/^\$\{[^}:]+(?::-(.*))?\}$/s, "$1");
  return spelt !== "" && isSecret(key, spelt);
}

function mapValues(env: Variables, change: (key: string, value: string) => string): Variables {
  return Object.fromEntries(Object.entries(env).map(([key, value]) => [key, change(key, value)]));
}
