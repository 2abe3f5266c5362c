import { defineCheck } from "@benchgate/registry";
import { entryCheck } from "../scripts.js";

export const scriptBom = defineCheck({
  name: "script-bom",
  description: "A byte-order mark hides the first line of test.sh or solve.sh",
  create: () =>
    entryCheck(
      "warning",
      (bytes) => bytes.toString("hex", 0, 3) === "efbbbf",
      "starts with a byte-order mark, so its first line does not work. Save it as UTF-8 without one.",
    ),
});
