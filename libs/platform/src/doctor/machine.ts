import { execFile } from "node:child_process";
import { statfs } from "node:fs/promises";
import { promisify } from "node:util";
import type { Config } from "@benchgate/config";
import type { Registry, Services } from "@benchgate/registry";
import { namesEngine, requireHome } from "@benchgate/runner";
import { messageOf, type Diagnosis } from "@benchgate/task";
import { providerOf } from "@benchgate/trial";

const OLDEST_GIT = { major: 2, minor: 31 };
const GIB = 1024 ** 3;

export async function diagnoseGit(env: Services["env"]): Promise<Diagnosis> {
  const fix = `Install git ${OLDEST_GIT.major}.${OLDEST_GIT.minor} or later.`;
  try {
    const { stdout } = await promisify(execFile)("git", ["--version"], { env: { PATH: env.PATH } });
    const [major = 0, minor = 0] = (/\d+\.\d+/.exec(stdout)?.[0] ?? "").split(".").map(Number);
    const fits = major > OLDEST_GIT.major || (major === OLDEST_GIT.major && minor >= OLDEST_GIT.minor);
    if (fits) return { subject: "git", status: "ok", message: stdout.trim() };
    return { subject: "git", status: "error", message: `${stdout.trim()} is too old. ${fix}` };
  } catch {
    return { subject: "git", status: "error", message: `git is not on the PATH. ${fix}` };
  }
}

export async function diagnoseDisk(home: string): Promise<Diagnosis> {
  try {
    await requireHome(home);
    const { bavail, bsize } = await statfs(home);
    const free = (bavail * bsize) / GIB;
    const status = free < 1 ? "error" : free < 10 ? "warning" : "ok";
    const advice = status === "ok" ? "" : " Images and logs need more: free some, or move BENCHGATE_HOME.";
    return { subject: "disk", status, message: `${free.toFixed(1)} GiB are free for ${home}.${advice}` };
  } catch (error) {
    return { subject: "disk", status: "error", message: messageOf(error) };
  }
}

/** A provider that does not work is an error if it leaves the configuration with none, or its engine was named. */
export async function diagnoseSandboxes(
  config: Config,
  registry: Registry,
  env: Services["env"],
): Promise<Diagnosis[]> {
  const names = config.sandbox === "auto" ? ["docker", "local"] : [config.sandbox];
  const findings = await Promise.all(
    names.map(async (name): Promise<Diagnosis> => {
      const subject = `sandbox ${name}`;
      try {
        const provider = await providerOf(name, config, registry);
        await provider.probe();
        const network = await provider.describeNetwork?.();
        const message = network ? `It works. ${network.message}` : "It works.";
        return { subject, status: network?.limited ? "warning" : "ok", message };
      } catch (error) {
        return { subject, status: "error", message: messageOf(error) };
      }
    }),
  );
  const anyWorks = findings.some(({ status }) => status !== "error");
  return findings.map((finding, index) => {
    const needed = !anyWorks || (names[index] === "docker" && namesEngine(env));
    return finding.status === "error" && !needed ? { ...finding, status: "warning" } : finding;
  });
}
