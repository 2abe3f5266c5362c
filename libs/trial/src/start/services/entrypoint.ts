import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { sandboxPaths, type Image, type Sandbox } from "@benchgate/registry";
import { decodeText, readInstructions, tailOf, withBuildOptions } from "@benchgate/task";
import type { Composition } from "../../build/composition.js";
import type { EnvironmentSource } from "../../spec/environment-source.js";

/** The command of `main`, and so the arguments of an entrypoint. */
const IDLE = ["sh", "-c", "exec sleep infinity"];
const LOG = `${sandboxPaths.agentLogs}/entrypoint.txt`;

/**
 * Starts the program and waits until the sandbox is at rest, so that its servers listen before the agent begins:
 * no process has run for 0.2 s, and the program has become the idle command or had 2 s. It waits 10 s at most.
 * The idle command is ended, or it would count as a process that a snapshot lacks.
 */
const LAUNCH = `
log=$1; shift
"$@" >"$log" 2>&1 </dev/null &
pid=$! ticks=0 quiet=0
while [ $ticks -lt 100 ]; do
  sleep 0.1 2>/dev/null || { sleep 1; ticks=$((ticks + 9)); }
  ticks=$((ticks + 1)) quiet=$((quiet + 1)) runs=
  for file in /proc/[0-9]*/stat; do
    read -r line <"$file" || continue
    case $line in "$$ "*) ;; *") "[RD]" "*) quiet=0 ;; esac
  done 2>/dev/null
  kill -0 $pid 2>/dev/null || { wait $pid || { code=$?; tail -n 20 "$log"; exit $code; }; runs=ended; }
  { [ "$runs" ] || read -r runs </proc/$pid/cmdline; } 2>/dev/null
  [ $quiet -lt 2 ] || case $runs in ended) break ;; sleepinfinity) kill $pid; break ;; *) [ $ticks -lt 20 ] || break ;; esac
done
exit 0`;

/** What Harbor would run as the first process of `main`. Null if that would only idle. */
export async function programOf(
  source: EnvironmentSource,
  image: Image,
  composition: Composition | null,
): Promise<string[] | null> {
  const main = composition?.main;
  const entrypoint = main?.entrypoint ?? image.entrypoint ?? (await writtenEntrypoint(source, composition));
  const program = [...entrypoint, ...(main?.command ?? IDLE)];
  return /^((\/bin\/)?(ba)?sh -c )?(exec )?(sleep infinity|tail -f \/dev\/null)$|^$/.test(program.join(" "))
    ? null
    : program;
}

/** For providers that do not say what an image's is: that of the Dockerfile's last stage. */
async function writtenEntrypoint(
  source: EnvironmentSource,
  composition: Composition | null,
): Promise<readonly string[]> {
  const image = composition?.main.image ?? { kind: "main" };
  const isOwn = image.kind === "main" && source.hasDockerfile && source.settings.dockerImage === null;
  const read = async (...path: string[]): Promise<string> => decodeText(await readFile(join(...path)));
  let text = isOwn ? await read(source.folder, "Dockerfile") : "";
  if (composition && image.kind === "build") {
    const { dockerfile } = image;
    text = withBuildOptions(
      "text" in dockerfile ? dockerfile.text : await read(composition.dir, dockerfile.path),
      image,
    );
  }
  if (!/entrypoint/i.test(text)) return [];
  const last = readInstructions(text).instructions.findLast(
    ({ keyword }) => keyword === "FROM" || keyword === "ENTRYPOINT",
  );
  return last?.keyword === "ENTRYPOINT" ? (last.json ?? ["/bin/sh", "-c", last.rest]) : [];
}

/** Leaves it running beside the sandbox's own first process. Gives how it failed, if it did at once. */
export async function launchProgram(
  sandbox: Sandbox,
  program: readonly string[],
  signal: AbortSignal,
): Promise<string | null> {
  const { exitCode, stdout } = await sandbox.exec({
    command: ["/bin/sh", "-c", LAUNCH, "sh", LOG, ...program],
    signal,
  });
  if (exitCode === 0) return null;
  return `${JSON.stringify(program.join(" "))} exited with ${String(exitCode)}\n${tailOf(stdout)}`.trimEnd();
}
