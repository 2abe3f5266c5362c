import { defineCheck } from "@benchgate/registry";
import { allCommandsOf } from "../image/build.js";
import { brief, checkOf } from "../problems.js";
import { unquotedBounds, type Bound } from "../shell/installs.js";

function messageOf({ name, operator, target }: Bound): string {
  const bound = brief(name + operator + target);
  const effect = operator === ">" ? "writes to" : "reads";
  const fix =
    name && /^=?\d/.test(target)
      ? `Quote it, as "${bound}", or pin one version with ==.`
      : "Quote it, or compare with -ge, -le or (( )).";
  return `The shell takes the ${operator} in ${bound} for a redirection: it ${effect} a file named ${brief(target)}, and the bound is lost. ${fix}`;
}

export const unquotedBound = defineCheck({
  name: "unquoted-bound",
  description: "An unquoted >= or <= in a shell line is a redirection",
  create: () =>
    checkOf("warning", async (reading) =>
      (await allCommandsOf(reading)).flatMap((command) =>
        unquotedBounds(command).map((bound) => ({
          file: command.file,
          line: command.line,
          message: messageOf(bound),
        })),
      ),
    ),
});
