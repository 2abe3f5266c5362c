import type { TaskReading } from "@benchgate/task";

type Work<T> = (reading: TaskReading) => Promise<T>;

/** Does work that several checks need once. The result is kept in a hidden property of the reading, and freed with it. */
export function oncePerTask<T>(work: Work<T>): Work<T> {
  const key = Symbol("shared work");
  return (reading) => {
    if (!(key in reading)) Object.defineProperty(reading, key, { value: work(reading) });
    return Reflect.get(reading, key) as Promise<T>;
  };
}
