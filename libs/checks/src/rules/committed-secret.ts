import { defineCheck } from "@benchgate/registry";
import { committedSecretsOf } from "../committed-secrets.js";
import { checkOf, ofKind } from "../problems.js";

export const committedSecret = defineCheck({
  name: "committed-secret",
  description: "A file holds an access token or a private key",
  create: () => checkOf("error", async (reading) => ofKind(await committedSecretsOf(reading), "sure")),
});
