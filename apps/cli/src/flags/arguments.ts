import { InvalidArgumentError } from "commander";

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text.trim())) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Commander keeps the last of a repeated flag, and would drop the others without a word. */
export function single(value: string, earlier: string | undefined): string {
  if (earlier !== undefined)
    throw new InvalidArgumentError("Give it once. A job file (-c) can list several.");
  return value;
}

export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").filter((item) => item.trim() !== "")];
}
