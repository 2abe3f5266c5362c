import { join } from "node:path";
import { withNode } from "@benchgate/downloads";
import type { AgentContext, AgentOutcome, ExecResult, Services } from "@benchgate/registry";
import { endingMark, endingOfError } from "@benchgate/registry";
import { infrastructureError, messageOf, tailOf, type Note, type Variables } from "@benchgate/task";
import { isObject, tryParseJson } from "../json/values.js";
import { exitMarks } from "../sandboxes/exit-marks.js";
import { inLoginShell } from "../sandboxes/login-shell.js";
import { CLI_HOME, type AgentCli, type CliStop } from "./cli.js";
import { Lines } from "./lines.js";
import { RawLog } from "./raw-log.js";
import { readSessions } from "./sessions.js";
import { cliContextOf } from "./set-up.js";
import { TrajectoryWriter } from "./trajectory.js";

// The user's own home stays if it can be used: the verifier may look for what the agent installs there.
const LAUNCH = `[ -d "$HOME" ] && [ -w "$HOME" ] || export HOME=${CLI_HOME}/home; exec "$@"`;

// A proxy of the task's cannot reach the gateway. Some clients take no port here, and a CLI may read a proxy from a file.
const bypassProxy = ({ host, hostname }: URL): string => `direct=\${NO_PROXY:-$no_proxy}
[ -z "$HTTP_PROXY$http_proxy$HTTPS_PROXY$https_proxy$ALL_PROXY$all_proxy" ] && own=${host} || own=${hostname}
[ "$direct" = "*" ] || export NO_PROXY="\${direct:+$direct,}$own" no_proxy="\${direct:+$direct,}$own"
`;

// Without bash, the CLI would start, fail at every command, and be scored for that.
const REQUIRE_BASH = `command -v bash >/dev/null || {
  echo "It runs its commands with bash, which the image lacks. Install bash in the Dockerfile." >&2; exit 127
}
`;

interface Ending extends ExecResult {
  /** The CLI printed at least one event. */
  started: boolean;
  stop: CliStop | null;
}

export async function runCli(
  services: Services,
  cli: AgentCli,
  context: AgentContext,
  { program = "" }: Variables,
): Promise<AgentOutcome> {
  const trajectory = new TrajectoryWriter((step) => context.record(step));
  const { sandbox, signal } = context;
  const run = (...node: string[]): Promise<Ending> => follow(cli, context, [...node, program], trajectory);
  const running = cli.runsOnNode
    ? withNode(services, { sandbox, signal, run, ran: ({ started }) => started })
    : run();
  const ending = await running.finally(() =>
    readSessions(cli, context, trajectory).catch((error: unknown) => {
      trajectory.note(
        `The session files could not be read, so subagents' steps are missing: ${messageOf(error)}`,
      );
    }),
  );
  requireFairChance(cli, context, ending, trajectory);
  return { marks: marksFor(cli, context, ending, trajectory) };
}

/** Runs the CLI, and turns its output into steps as it comes. */
async function follow(
  cli: AgentCli,
  context: AgentContext,
  command: string[],
  trajectory: TrajectoryWriter,
): Promise<Ending> {
  const cliContext = cliContextOf(context);
  const { args, env, stdin } = cli.invoke(cliContext);
  const script = [
    cli.needsBash ? REQUIRE_BASH : "",
    cliContext.access.answered ? bypassProxy(new URL(cliContext.url)) : "",
    LAUNCH,
  ].join("");
  const log = new RawLog(join(context.logsDir, `${cli.name}.txt`));
  const lines = { stdout: new Lines(), stderr: new Lines() };
  const seen: Pick<Ending, "started" | "stop"> = { started: false, stop: null };
  const read = (line: string, stream: keyof typeof lines): void => {
    log.add(line);
    const event = stream === "stdout" ? tryParseJson(line) : null;
    if (!isObject(event)) return;
    seen.started = true;
    try {
      seen.stop = cli.readEvent(event, trajectory) ?? seen.stop;
    } catch (error) {
      // The agent's commands can write anything to this stream.
      trajectory.note(`A line of the output could not be read: ${messageOf(error)}`);
    }
  };
  // The sandbox calls `onOutput` from a stream's listener, where a full disk must not throw.
  const broken = new AbortController();
  try {
    const result = await context.sandbox.exec({
      command: inLoginShell(script, [...command, ...args], Object.keys(env)),
      env,
      stdin,
      opensSessions: true,
      signal: broken.signal,
      maxOutputBytes: 8192,
      onOutput(chunk, stream) {
        try {
          for (const line of lines[stream].take(chunk)) read(line, stream);
        } catch (error) {
          broken.abort(error);
        }
      },
    });
    for (const stream of ["stdout", "stderr"] as const)
      for (const line of lines[stream].end()) read(line, stream);
    return { ...result, ...seen };
  } finally {
    log.close();
  }
}

/** Throws unless it was the model's own work that decided how the CLI ended. The gateway, if there is one, knows best. */
function requireFairChance(
  { name, version }: AgentCli,
  { access }: AgentContext,
  ending: Ending,
  trajectory: TrajectoryWriter,
): void {
  const { started, stop, exitCode, outOfMemory, stderr } = ending;
  const said = `It exited with ${String(exitCode)}${outOfMemory ? ", out of memory" : ""}`;
  const detail = `See agent/${name}.txt.\n${tailOf(stop?.reason ?? stderr)}`.trimEnd();
  const failure = (kind: string, what: string): Error =>
    infrastructureError(kind, `${name} ${what}. ${said}. ${detail}`);
  if (!started) throw failure("agent-setup-failed", `${version} cannot start in this sandbox`);
  if (access?.answered?.()) return;
  if (stop && endingOfError(stop.reason)) return;
  if (access?.answered || !trajectory.replied)
    throw failure("model-unreached", "never got a reply from its model");
  if (stop?.blamesModel) throw failure("model-unreached", "gave up on reaching its model");
}

function marksFor(
  { name }: AgentCli,
  { task, access }: AgentContext,
  ending: Ending,
  trajectory: TrajectoryWriter,
): Note[] {
  const marks = exitMarks(name, ending, task);
  // A CLI may also stop at a limit of its own, before any request that the gateway could judge.
  const ofModel = ending.stop && endingOfError(ending.stop.reason);
  if (ofModel) marks.unshift(endingMark(ofModel, access?.model ?? name, `${name} says so.`));
  if (ending.stop)
    marks.push({ kind: "agent-stopped", message: `${name} stopped: ${tailOf(ending.stop.reason)}` });
  if (!trajectory.acted) marks.push({ kind: "no-actions", message: `${name} called no tool.` });
  return marks;
}
