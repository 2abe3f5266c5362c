import { defineCheck } from "@benchgate/registry";
import { committedSecretsOf } from "../committed-secrets.js";
import { checkOf, ofKind } from "../problems.js";

export const possibleSecret = defineCheck({
  name: "possible-secret",
  description: "A file holds what may be a secret, or a prop of the task",
  create: () => checkOf("warning", async (reading) => ofKind(await committedSecretsOf(reading), "possible")),
});
