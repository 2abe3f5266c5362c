export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fields(value: unknown): Fields {
  return isFields(value) ? value : {};
}

/** Some APIs take a lone value where they document a list. */
export function list(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return value === undefined || value === null ? [] : [value];
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** A whole number that is not negative, or 0. Google's APIs also take numbers in strings. */
export function count(value: unknown): number {
  const number = Math.ceil(typeof value === "string" || typeof value === "number" ? Number(value) : 0);
  return number > 0 ? Math.min(number, 2 ** 31) : 0;
}

export function parseJson(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}

/** Every object in a value, except under the keys in `skip`. */
export function objectsIn(value: unknown, skip: readonly string[] = [], found: Fields[] = []): Fields[] {
  if (Array.isArray(value)) {
    for (const item of value) objectsIn(item, skip, found);
  } else if (isFields(value)) {
    found.push(value);
    for (const key in value) if (!skip.includes(key)) objectsIn(value[key], skip, found);
  }
  return found;
}
