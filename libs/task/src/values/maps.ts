/** The value under `key` in a `Map` or a `WeakMap`. If there is none, it adds what `make` gives. */
export function getOrAdd<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: NoInfer<V>): unknown },
  key: K,
  make: () => NoInfer<V>,
): V {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}
