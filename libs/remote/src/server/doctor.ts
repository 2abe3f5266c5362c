import type { CallControl } from "@benchgate/runner";
import type { Diagnosis, DoctorOutput } from "@benchgate/task";
import { sentConfigOf, type RemoteCall, type SentCall } from "../calls.js";
import { KEY_ADVICE, originsOf, TOOL_ADVICE } from "./advice.js";
import type { ServerCommands } from "./commands.js";
import { readEnvironmentFile } from "./environment.js";

/** The usual diagnoses, with where to mend each on a server. */
export async function doctorHere(
  commands: ServerCommands,
  sent: SentCall<RemoteCall>,
  { signal, onEvent }: CallControl,
): Promise<DoctorOutput> {
  const { env } = commands.services;
  const file = await readEnvironmentFile();
  const output = await commands.doctor({ ...sent.options, signal, onEvent }, await sentConfigOf(sent));
  const advised = (diagnosis: Diagnosis): Diagnosis => {
    const { subject, status, message } = diagnosis;
    if (status === "ok") return diagnosis;
    const advice = originsOf(message, env, file);
    if (subject === "git") advice.push(TOOL_ADVICE);
    if (message.startsWith("It has no key")) advice.push(KEY_ADVICE);
    return { subject, status, message: [message, ...advice].join("\n") };
  };
  const diagnoses: Diagnosis[] = [
    { subject: "node", status: "ok", message: `${process.version}, at ${process.execPath}.` },
    { subject: "PATH", status: "ok", message: env.PATH ?? "" },
    ...output.diagnoses.map(advised),
  ];
  return { ...output, diagnoses };
}
