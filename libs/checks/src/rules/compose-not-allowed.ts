import { defineCheck } from "@benchgate/registry";
import { withCompose } from "../compose.js";
import { checkOf } from "../problems.js";

export const composeNotAllowed = defineCheck({
  name: "compose-not-allowed",
  description: "A Compose file asks for something that a gate refuses",
  create: () =>
    checkOf("warning", ({ task }) =>
      Promise.resolve(
        withCompose(task).flatMap(({ compose }) =>
          compose.ownOnly.map(({ message, file, line }) => ({ message, file, line })),
        ),
      ),
    ),
});
