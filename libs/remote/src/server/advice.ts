// Error messages assume a user at a shell. This advice adds what differs for a server's non-interactive login.
import { isSecretName, type Diagnosis, type GateOutput } from "@benchgate/task";
import { ENVIRONMENT_FILE, type Variables } from "./environment.js";

const NO_PROFILE = "A non-interactive login may not read ~/.profile or ~/.bashrc";

const KEY_ADVICE = `On the server, add model keys to ${ENVIRONMENT_FILE}, as NAME=value. ${NO_PROFILE}, and the client's keys are never sent.`;
const TOOL_ADVICE = `On the server, install it in /usr/local/bin, or add its folder to PATH in ${ENVIRONMENT_FILE}. ${NO_PROFILE}.`;
const ENGINE_ADVICE = `On the server, the login must be allowed to use the engine. If that needs DOCKER_HOST, add it to ${ENVIRONMENT_FILE}. ${NO_PROFILE}.`;
const ADVICE_BY_KIND = new Map([
  ["credential-missing", KEY_ADVICE],
  ["git-missing", TOOL_ADVICE],
  ["git-lfs-missing", TOOL_ADVICE],
  ["engine-unreachable", ENGINE_ADVICE],
  ["no-sandbox", ENGINE_ADVICE],
]);

const VARIABLE = /\b[A-Z][A-Z\d_]+\b/g;

export function adviceOn({ error, tasks }: GateOutput, env: Variables, file: Variables): string[] {
  const trials = tasks.flatMap((task) => task.trials);
  const causes = [
    error,
    ...[...tasks, ...trials].map((item) => item.error),
    ...trials.flatMap(({ marks }) => marks),
  ];
  const advice = causes.flatMap((cause) => {
    if (!cause) return [];
    return cause.kind === "credential-rejected"
      ? originsOf(cause.message, env, file)
      : (ADVICE_BY_KIND.get(cause.kind) ?? []);
  });
  return [...new Set(advice)];
}

/** Where each credential that `text` names was set, since `unset` in some other shell changes nothing here. */
function originsOf(text: string, env: Variables, file: Variables): string[] {
  return [...new Set(text.match(VARIABLE))]
    .filter((name) => env[name] && isSecretName(name))
    .map((name) =>
      file[name] === env[name]
        ? `On the server, ${name} is set in ${ENVIRONMENT_FILE}. To unset it, delete its line there.`
        : `On the server, ${name} is exported by the login's start-up files, such as ~/.bashrc. To unset it, delete its line there.`,
    );
}

/** A diagnosis, with where to mend it on a server. */
export function withAdvice(diagnosis: Diagnosis, env: Variables, file: Variables): Diagnosis {
  const { subject, status, message } = diagnosis;
  if (status === "ok") return diagnosis;
  const advice = originsOf(message, env, file);
  if (subject === "git") advice.push(TOOL_ADVICE);
  if (message.startsWith("It has no key")) advice.push(KEY_ADVICE);
  return { subject, status, message: [message, ...advice].join("\n") };
}
