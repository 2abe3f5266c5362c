import { usageError } from "@benchgate/task";

export function wholeNumber(name: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw usageError("bad-argument", `${name} must be a whole number of at least ${least}, and is ${value}.`);
}
