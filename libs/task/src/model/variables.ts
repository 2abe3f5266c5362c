import { usageError } from "../errors.js";
import type { Variables } from "./task.js";

/** Only a whole value is a template: `Bearer ${TOKEN}` is plain text. */
function templateOf(value: string): { name: string; fallback: string | undefined } | null {
  const [, name, fallback] = /^\$\{([^}:]+)(?::-([^\n]*))?\}$/.exec(value) ?? [];
  return name === undefined ? null : { name, fallback };
}

/** A default applies where the host's variable is unset, not where it is empty. */
export function resolveVariables(
  variables: Variables,
  host: Readonly<Record<string, string | undefined>>,
  { who, file } = { who: "task", file: "task.toml" },
): Variables {
  const entries = Object.entries(variables).map(([key, written]): [string, string] => {
    const template = templateOf(written);
    if (!template) return [key, written];
    const { name, fallback } = template;
    const value = (Object.hasOwn(host, name) ? host[name] : undefined) ?? fallback;
    if (value !== undefined) return [key, value];
    const fix = `Set it, or give a default in ${file}: ${key} = "\${${name}:-value}".`;
    throw usageError(
      "variable-missing",
      `The ${who} needs the variable ${name}, which is not set or not allowed for this run. ${fix}`,
    );
  });
  return Object.fromEntries(entries);
}

/** The host's variables that the templates read, once each. `hasDefault` holds if every use has one. */
export function templateNames(variables: Variables): { name: string; hasDefault: boolean }[] {
  const names = new Map<string, boolean>();
  for (const { name, fallback } of Object.values(variables).flatMap((value) => templateOf(value) ?? [])) {
    names.set(name, fallback !== undefined && names.get(name) !== false);
  }
  return [...names].map(([name, hasDefault]) => ({ name, hasDefault }));
}

/** In a header, a template may stand within the text, as in `Bearer ${TOKEN}`. */
const EMBEDDED = /\$\{[A-Za-z_]\w*(?::-[^}]*)?\}/g;

/** The templates in a server's headers, each as a whole value. */
export function headerTemplates(headers: Variables): Variables {
  const parts = Object.values(headers).flatMap((value) => value.match(EMBEDDED) ?? []);
  return Object.fromEntries(parts.map((part) => [part, part]));
}

/** `resolve` is `resolveVariables`, with the variables that the run allows. */
export function resolveHeaders(headers: Variables, resolve: (variables: Variables) => Variables): Variables {
  const entries = Object.entries(headers).map(([key, written]): [string, string] => {
    const value = written.replace(EMBEDDED, (part) => resolve({ [key]: part })[key] ?? "");
    if (!/[\r\n]/.test(value)) return [key, value];
    const names = templateNames(headerTemplates({ written })).map(({ name }) => name);
    const message = `The MCP header ${key} would hold a line break. Remove it from ${names.join(" or ")}.`;
    throw usageError("bad-config", message);
  });
  return Object.fromEntries(entries);
}
