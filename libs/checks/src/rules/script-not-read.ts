import { defineCheck } from "@benchgate/registry";
import { allCommandsOf } from "../image/build.js";
import { checkOf } from "../problems.js";
import { testModulesOf } from "../python/modules.js";

const message =
  "The script that starts here is too much work to parse, so the checks read only its start. Mend its syntax, or move its data to another file.";

export const scriptNotRead = defineCheck({
  name: "script-not-read",
  description: "A script is too much work to parse, so only its start is checked",
  create: () =>
    checkOf("warning", async (reading) =>
      [...(await allCommandsOf(reading)), ...(await testModulesOf(reading))]
        .filter(({ isCut }) => isCut)
        .map(({ file, line }) => ({ file, line, message })),
    ),
});
