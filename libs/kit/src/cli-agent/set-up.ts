import { chmod, mkdir, realpath } from "node:fs/promises";
import { join, posix } from "node:path";
import { downloadsFolder, nodeMount, npmPackage, ownRuntime } from "@benchgate/downloads";
import type { AgentContext, Mount, Services, Upload } from "@benchgate/registry";
import { infrastructureError, resolveHeaders, tailOf, taskError, type Variables } from "@benchgate/task";
import { CLI_ENFORCED_SETTINGS, CLI_HOME, type AgentCli, type CliContext, type CliPlatform } from "./cli.js";

const PACKAGES = "/benchgate/cli";

const ARCHITECTURES = new Map<string, CliPlatform["arch"]>([
  ["x86_64", "x64"],
  ["aarch64", "arm64"],
]);

// A Debian image may have musl's loader too, and Alpine may have a stand-in for glibc's.
const SURVEY = `uname -m
for loader in /lib/ld-musl-*; do [ -e "$loader" ] && [ ! -e /etc/debian_version ] && echo musl; done`;

/** A CLI that runs on Node has one build for all platforms, so its sandbox needs no survey. */
const ANY_PLATFORM: CliPlatform = { arch: "x64", musl: false };

/** Which build a sandbox needs shows only once it runs, so the folder for all builds is mounted. */
export async function mountsFor(services: Services, cli: AgentCli): Promise<Mount[]> {
  const folder = packagesFolder(services, cli);
  if (await mkdir(folder, { recursive: true })) await chmod(folder, 0o755);
  const packages = { source: await realpath(folder), target: PACKAGES, readOnly: true };
  return cli.runsOnNode ? [packages, await nodeMount(services)] : [packages];
}

/** Gives `program`, the CLI's path in the sandbox. */
export async function setUpCli(services: Services, cli: AgentCli, context: AgentContext): Promise<Variables> {
  const { signal } = context;
  const platform = cli.runsOnNode ? Promise.resolve(ANY_PLATFORM) : survey(cli, context);
  const [program] = await Promise.all([
    platform.then((found) => fetchCli(services, cli, found, signal)),
    configure(cli, context),
    // The first copy is made now, so that it takes none of the agent's time.
    cli.runsOnNode && process.platform === "linux" && ownRuntime(services, signal),
  ]);
  return { program };
}

/** Gives the program's path in the sandbox. */
export async function fetchCli(
  services: Services,
  cli: AgentCli,
  platform: CliPlatform,
  signal?: AbortSignal,
): Promise<string> {
  const { name, version, integrity, program } = cli.package(platform);
  const folder = `${posix.basename(name)}@${version}`;
  const into = join(packagesFolder(services, cli), folder);
  await npmPackage(services, { name, version, integrity, into, signal });
  return posix.join(PACKAGES, folder, program);
}

function packagesFolder(services: Services, { name, version }: AgentCli): string {
  return join(downloadsFolder(services), "agents", `${name}-${version}`);
}

async function survey({ name }: AgentCli, { sandbox }: AgentContext): Promise<CliPlatform> {
  const { stdout, stderr } = await sandbox.exec({ command: ["sh", "-c", SURVEY] });
  const [machine = "", ...found] = stdout.split("\n");
  const arch = ARCHITECTURES.get(machine);
  if (!arch) {
    const said = JSON.stringify(machine || tailOf(stderr));
    const message = `${name} runs on x86_64 and aarch64, but \`uname -m\` in the sandbox gave ${said}. Use another image.`;
    throw infrastructureError("agent-setup-failed", message);
  }
  return { arch, musl: found.includes("musl") };
}

export function cliContextOf(context: AgentContext): CliContext {
  const { task, access, online } = context;
  if (!access?.sandboxUrl) throw new Error("A CLI agent was given no way to its model.");
  const mcpServers = task.environment.mcpServers.map((server) => ({
    ...server,
    headers: resolveHeaders(server.headers, (variables) => context.resolveVariables(variables)),
  }));
  return { instruction: task.instruction, access, url: access.sandboxUrl, online, mcpServers };
}

/** Of a relative path, outermost first. */
function withParents(path: string): string[] {
  return path === "." ? [path] : [...withParents(posix.dirname(path)), path];
}

export async function configure(cli: AgentCli, context: AgentContext): Promise<void> {
  const { sandbox, task } = context;
  const inHome = (path: string): string => posix.join(CLI_HOME, path);
  const sessions = cli.sessions?.folder;
  const folders = new Set(["home", cli.skillsFolder, sessions ?? "."].flatMap(withParents));
  const cliContext = cliContextOf(context);
  const uploads: Upload[] = [];
  // An earlier step's sessions would be read into this step's trajectory.
  for (const path of folders)
    uploads.push({ kind: "folder", target: inHome(path), mode: 0o777, replace: path === sessions });
  for (const [path, content] of Object.entries(cli.files?.(cliContext) ?? {}))
    uploads.push({ kind: "content", target: inHome(path), content, mode: 0o666 });
  if (cli.enforced) {
    const content = JSON.stringify(cli.enforced(cliContext));
    uploads.push({ kind: "content", target: CLI_ENFORCED_SETTINGS, content });
  }
  await sandbox.upload(uploads);

  const { skillsDir } = task.environment;
  if (skillsDir === null) return;
  const source = `${posix.resolve(sandbox.workdir, skillsDir)}/.`;
  const { exitCode, stderr } = await sandbox.exec({
    command: ["cp", "-RL", source, inHome(cli.skillsFolder)],
  });
  if (exitCode === 0) return;
  const message = `The agent's user cannot copy the skills in ${skillsDir}. Make them readable in the Dockerfile.`;
  throw taskError("skills-unreadable", `${message}\n${tailOf(stderr)}`);
}
