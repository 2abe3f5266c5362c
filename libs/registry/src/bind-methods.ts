type Method = (...parameters: unknown[]) => unknown;

/**
 * A view of a part whose methods, its class's included, are bound to it, private fields and all. `wrap` may put
 * something around each. Unlike an instance of a class, the view can be spread.
 */
export function bindMethods<Part extends object>(
  part: Part,
  wrap: (method: Method, name: string) => Method = (method) => method,
): Part {
  const member = (key: string | symbol): unknown => {
    const value: unknown = Reflect.get(part, key);
    return typeof value === "function" ? wrap(value.bind(part) as Method, String(key)) : value;
  };
  // On an empty target, since a proxy may not stand in for the methods of a frozen one.
  return new Proxy({} as Part, {
    get: (_empty, key) => member(key),
    has: (_empty, key) => key in part,
    ownKeys: () => [...new Set(memberNames(part))],
    getOwnPropertyDescriptor: (_empty, key) =>
      key in part ? { value: member(key), enumerable: true, configurable: true } : undefined,
  });
}

function memberNames(object: object | null): string[] {
  if (object === null || object === Object.prototype) return [];
  const own = Object.getOwnPropertyNames(object).filter((name) => name !== "constructor");
  return [...own, ...memberNames(Reflect.getPrototypeOf(object))];
}
