import { filesOf, instructionOf, isCode, textOf } from "./files.js";
import type { Classified } from "./problems.js";
import { secretsIn } from "./secrets.js";
import { oncePerTask } from "./once.js";
import { withinStep } from "./steps.js";

const FOR_TESTING =
  /(^|[^a-z])(test(s|data|ing)?|fixtures?|examples?|samples?|dummy|fake|mock|snakeoil|localhost)([^a-z]|$)/i;
const SAID_TO_BE_FAKE = /\b(fake|dummy|revoked|made.up|not a real|test.only|for tests?|for testing)\b/i;
const ABOUT_SECRETS = /\b(secrets?|credentials?|leak(s|ed)?|redact\w*|saniti[sz]e\w*)\b/i;
const ABOUT_KEYS =
  /\b(tls|ssl|https(?!:)|ssh|sshd|certificates?|openssl|jwt|rsa|pem|decrypt\w*|signatures?|private key)\b/i;

/** The secrets in a task's files. One that may be a prop of the task is only possible. */
export const committedSecretsOf = oncePerTask(async (reading): Promise<Classified<"sure" | "possible">[]> => {
  const instruction = (await instructionOf(reading)).text;
  const isAboutSecrets = ABOUT_SECRETS.test(instruction);
  const isAboutKeys = ABOUT_KEYS.test(instruction);
  const found: Classified<"sure" | "possible">[] = [];
  for (const file of await filesOf(reading)) {
    const text = await textOf(reading, file);
    const path = withinStep(file);
    const secrets = secretsIn(text);
    const fakeLines = secrets.length > 0 ? text.split("\n").map((line) => SAID_TO_BE_FAKE.test(line)) : [];
    for (const { what, form, line } of secrets) {
      const isSaidFake = fakeLines[line - 1] === true || fakeLines[line - 2] === true;
      if (form !== "token" && (isSaidFake || FOR_TESTING.test(path))) continue;
      // The tests' code may call a real service. Their data is mostly made up.
      const isFixture =
        isSaidFake || (FOR_TESTING.test(path) && !(/^tests\/[^/]+$/.test(path) && isCode(file)));
      const isSure = form !== "value" && !isAboutSecrets && !isFixture && !(form === "key" && isAboutKeys);
      const fix = isSure
        ? "Revoke it and remove it from the branch's history. Pass a value that the task needs as ${NAME} in task.toml."
        : "If it is real, revoke and remove it. If it is a prop, make it in the build, or put EXAMPLE in it.";
      found.push({
        kind: isSure ? "sure" : "possible",
        problem: { file, line, message: `This line holds ${what}. ${fix}` },
      });
    }
  }
  return found;
});
