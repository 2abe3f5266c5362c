import { defineCheck } from "@benchgate/registry";
import { entryCheck } from "../scripts.js";

export const scriptUtf16 = defineCheck({
  name: "script-utf16",
  description: "test.sh or solve.sh cannot run, because it is UTF-16",
  create: () =>
    entryCheck(
      "error",
      (bytes) => bytes.subarray(0, 4).includes(0),
      "is UTF-16, so it cannot run. Save it as UTF-8 without a byte-order mark.",
    ),
});
