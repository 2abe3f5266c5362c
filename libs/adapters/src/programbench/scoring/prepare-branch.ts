import { SuiteStepFailure, type SuiteWorkspace } from "@benchgate/kit";
import { STASH, firstWord } from "./build.js";
import { installTimeoutPlugin } from "./reruns.js";

/** Upstream's steps between unpacking a blob, which may hold an executable of its own, and running its tests. */
const STEPS: [name: string, script: string, timeoutSec: number][] = [
  ["restore_executable", `rm -f executable && mv ${STASH} executable && chmod +x executable`, 300],
  ["verify_executable_hash", "sha256sum executable", 300],
  ["clean_stale_results", "rm -f eval/results.xml results.xml", 120],
  // With the thread method, a time-out ends the whole worker and loses the tests in its queue.
  ["patch_timeout_method", "sed -i s/--timeout-method=thread/--timeout-method=signal/g eval/run.sh || :", 10],
  [installTimeoutPlugin.name, installTimeoutPlugin.script, installTimeoutPlugin.timeoutSec],
];

const FIRST_EXIT_CODE = 100;

/** One command for all steps, since starting one takes far longer than any of them. Its exit code names the step. */
export async function prepareBranch(
  workspace: SuiteWorkspace,
  { executableHash, reruns }: { executableHash: string | null; reruns: boolean },
): Promise<void> {
  const steps = reruns ? STEPS : STEPS.slice(0, -1);
  const { exitCode, output } = await workspace.run({
    name: "prepare_branch",
    script: steps.map(([, script], index) => `${script} || exit ${FIRST_EXIT_CODE + index}`).join("\n"),
    stdin: installTimeoutPlugin.stdin,
    timeoutSec: steps.reduce((sum, [, , seconds]) => sum + seconds, 0),
  });
  if (exitCode !== 0) {
    const [name] = steps[(exitCode ?? 0) - FIRST_EXIT_CODE] ?? ["prepare_branch"];
    throw new SuiteStepFailure(`${name}_failed`, output.trim());
  }
  if (firstWord(output) !== executableHash) {
    const details = `The executable had the hash ${String(executableHash)}, and now has ${firstWord(output)}.`;
    throw new SuiteStepFailure("executable_hash_mismatch", details);
  }
}
