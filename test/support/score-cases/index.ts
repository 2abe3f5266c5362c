// Runs a case of test/fixtures/scores under benchgate's command or under Harbor's.
import { execFile, spawn } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { built, projectRoot, user } from "../cli.js";
import { shareDownloads } from "../downloads.js";
import { tempFolder, writeFiles } from "../files.js";
import type { Need } from "../needs.js";

export interface ScoreCase {
  folder: string;
  agent: "oracle" | "finance-zero" | "claude-code" | "codex";
  attempts?: number;
}

const MODELS = { "claude-code": "anthropic/claude-sonnet-4-5", codex: "openai/gpt-5.5" };
const PROGRAMS = { "claude-code": ["claude"], codex: ["codex", "codex-code-mode-host"] };
const STAND_INS = { hang: "one_shot:Hang", "workdir-removed": "one_shot:WorkdirRemoved" };

const pathIn = (folder: string, name: string) => join(projectRoot, "test/fixtures/scores", folder, name);

/** The network namespace of the Podman that scripts/engine.sh started. Never the machine's own. */
function engineNetwork() {
  const pidFile = join(dirname((process.env.DOCKER_HOST ?? "").replace("unix://", "")), "pid");
  if (!existsSync(pidFile)) return null;
  const path = `/proc/${readFileSync(pidFile, "utf8").trim()}/ns/net`;
  return existsSync(path) && readlinkSync(path) !== readlinkSync("/proc/self/ns/net") ? path : null;
}

export const privateEngine: Need = {
  name: "the private Podman of scripts/engine.sh",
  met: () => engineNetwork() !== null,
};

/** Starts the case's model afresh, since scripts keep state. Gives the variables that lead to it. */
function serveModel(folder: string, where: "loopback" | "engine") {
  const script = pathIn(folder, "model.mjs");
  const serve = [process.execPath, join(import.meta.dirname, "serve-model.mjs"), built("testing.js"), script];
  const [program, ...args] =
    where === "engine"
      ? ["nsenter", `--net=${engineNetwork()}`, ...serve, "host.containers.internal"]
      : serve;
  const child = spawn(program, args, { stdio: ["ignore", "ignore", "inherit", "ipc"] });
  onTestFinished(() => void child.kill());
  return new Promise<Record<string, string>>((resolve, reject) => {
    child.on("message", resolve).on("error", reject);
    child.on("exit", (code) => reject(new Error(`The model of ${folder} ended with code ${code}`)));
  });
}

/** benchgate's trials of the case, with default settings. */
export async function underBenchgate({ folder, agent, attempts = 1 }: ScoreCase, sandbox: string) {
  const { cwd, home, json } = user(agent === "oracle" ? {} : await serveModel(folder, "loopback"));
  shareDownloads(home);
  const image = "benchgate-test-debian:latest";
  const images = { [image]: { image, root: join(process.env.BENCHGATE_TEST_ROOTS, "debian") } };
  writeFiles(cwd, { "benchgate.yaml": JSON.stringify({ images }) });
  cpSync(pathIn(folder, "task"), join(cwd, folder), { recursive: true });
  const model = agent in MODELS ? ["-m", MODELS[agent]] : [];
  const flags = ["-p", folder, "-a", agent, ...model, "-e", sandbox, "-k", `${attempts}`, "-n", "1"];
  const { document, stderr } = await json("run", ...flags);
  if (!document.trials) throw new Error(`No trials on ${sandbox}: ${JSON.stringify(document)} ${stderr}`);
  return document.trials;
}

/** Mounts the programs that benchgate pins. Harbor's agent finds them on `PATH`, and so installs nothing. */
function programMounts(agent: keyof typeof PROGRAMS) {
  const clis = process.env.BENCHGATE_TEST_AGENT_CLIS;
  const files = readdirSync(clis, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && PROGRAMS[agent].includes(entry.name))
    .map(({ parentPath, name }) => join(parentPath, name));
  return files.map((source) => ({
    type: "bind",
    source,
    target: `/usr/local/bin/${basename(source)}`,
    read_only: true,
  }));
}

function harborAgent(folder: string, agent: ScoreCase["agent"]) {
  if (agent === "oracle") return ["-a", agent];
  if (agent === "finance-zero") return ["-a", STAND_INS[folder]];
  return ["-a", agent, "-m", MODELS[agent], "--mounts", JSON.stringify(programMounts(agent))];
}

/**
 * The statistics and the trials of the case, as Harbor stores them. The task loses `no-network`, for which Harbor
 * needs images from a registry.
 */
export async function underHarbor({ folder, agent, attempts = 1 }: ScoreCase) {
  const cwd = tempFolder();
  cpSync(pathIn(folder, "task"), join(cwd, folder), { recursive: true });
  const settings = join(cwd, folder, "task.toml");
  writeFileSync(settings, readFileSync(settings, "utf8").replace('network_mode = "no-network"', ""));

  const { BENCHGATE_TEST_HARBOR: harbor, BENCHGATE_TEST_HARBOR_CLIENT: client, DOCKER_HOST } = process.env;
  const env = {
    ...(agent in MODELS ? await serveModel(folder, "engine") : {}),
    PATH: `${client}/bin:/usr/bin:/bin`,
    HOME: tempFolder(),
    DOCKER_HOST,
    DOCKER_CONFIG: client,
    HARBOR_TELEMETRY: "0",
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    PYTHONPATH: import.meta.dirname,
    PYTHONDONTWRITEBYTECODE: "1",
  };
  const flags = ["-p", folder, ...harborAgent(folder, agent), "-e", "docker", "-k", `${attempts}`, "-n", "1"];
  const args = ["run", "--quiet", ...flags, "-o", cwd, "--job-name", "job"];
  await promisify(execFile)(join(harbor, "bin/harbor"), args, { cwd, env });

  const jobDir = join(cwd, "job");
  const read = (name: string) => JSON.parse(readFileSync(join(jobDir, name, "result.json"), "utf8"));
  const names = readdirSync(jobDir).filter((name) => name.includes("__"));
  return { stats: read(".").stats, trials: names.map(read) };
}
