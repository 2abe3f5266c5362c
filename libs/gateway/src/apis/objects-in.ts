import { isObject, type JsonObject } from "@benchgate/kit";

/** Every object in a value, except under the keys in `skip`. */
export function objectsIn(
  value: unknown,
  skip: readonly string[] = [],
  found: JsonObject[] = [],
): JsonObject[] {
  if (Array.isArray(value)) {
    for (const item of value) objectsIn(item, skip, found);
  } else if (isObject(value)) {
    found.push(value);
    for (const key in value) if (!skip.includes(key)) objectsIn(value[key], skip, found);
  }
  return found;
}
