import { defineCheck } from "@benchgate/registry";
import { entryCheck, firstCrlfLine, USE_LF } from "../scripts.js";

export const scriptCrlf = defineCheck({
  name: "script-crlf",
  description: "test.sh or solve.sh cannot run, because its lines end in CRLF",
  create: () =>
    entryCheck(
      "error",
      (bytes) => firstCrlfLine(bytes) === 1,
      `has CRLF or CR line endings, so it cannot run. ${USE_LF}`,
    ),
});
