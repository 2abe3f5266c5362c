import type { Command } from "./commands.js";

const INERT = new Set(["", ..."echo printf mkdir cd set exit true : tee ls chmod touch pwd".split(" ")]);
const FILE_TEST = /^(-[defrsxLao]|!|\]\]?|[^-=].*)$/;

/** Whether a command has no effect on whether an answer passes. */
export function isInert({ name }: Command): boolean {
  return INERT.has(name);
}

/** A `test` or a `[` that asks only whether files are there. */
export function testsExistence({ name, args }: Command): boolean {
  const isTest = name === "test" || name === "[" || name === "[[";
  return (
    isTest &&
    args.some((arg) => /^-[defrsx]$/.test(arg)) &&
    args.every((arg) => FILE_TEST.test(arg) && arg !== "!=")
  );
}

export function writesReward({ redirects }: Command): boolean {
  return redirects.some(
    ({ operator, target }) => operator.includes(">") && /reward\.(txt|json)$/.test(target),
  );
}
