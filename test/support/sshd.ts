import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { writeFiles } from "./files.js";
import { namespaces, root, service } from "./needs.js";

/** What a suite that starts a server needs. */
export const sshdNeeds = [service("OpenSSH's server", "BENCHGATE_TEST_SSHD"), root, namespaces];

const USER = "deploy";

/** Runs in a mount namespace of its own, so the machine's files stay as they are. */
const START = `set -e
mount --bind "$1/passwd" /etc/passwd
mount --bind "$1/environment" /etc/environment
mount -t tmpfs tmpfs /run
mkdir -m 755 /run/sshd
for node in $3; do [ ! -f "$node" ] || mount --bind /dev/null "$node"; done
exec "$2" -D -e -f "$1/sshd_config"`;

const SYSTEM_NODES = "/usr/bin/node /usr/local/bin/node /opt/*/bin/node";

/** Makes a key pair at `path`, and gives its texts. */
export function makeKey(path: string, ...options: string[]) {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "test", ...options, "-f", path]);
  return { key: readFileSync(path, "utf8"), publicKey: readFileSync(`${path}.pub`, "utf8") };
}

/**
 * A real sshd on loopback, with one login whose PATH is bare. Call `stop` when done. `environment` is the text of
 * its /etc/environment. With `node`, this Node is in the login's ~/.local/bin. Without, the login has none.
 */
export async function startSshd({ environment = "", shell = "/bin/sh", node = true } = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "benchgate-test-sshd-")));
  const home = join(folder, "home");
  mkdirSync(join(home, ".local/bin"), { recursive: true });
  if (node) symlinkSync(process.execPath, join(home, ".local/bin/node"));
  const { key, publicKey } = makeKey(join(folder, "login"));
  const hostKey = makeKey(join(folder, "host")).publicKey;
  const port = await freePort();
  const sshd = process.env.BENCHGATE_TEST_SSHD!;

  /** These take effect at the next login. Files are written in place, since they are mounted. */
  const setEnvironment = (text: string) => writeFiles(folder, { environment: text });
  const setShell = (path: string) =>
    writeFiles(folder, {
      passwd: `${USER}:*:0:0::${home}:${path}\nsshd:*:65534:65534::/run/sshd:/usr/sbin/nologin\n`,
    });
  setEnvironment(environment);
  setShell(shell);
  writeFiles(folder, {
    banner: "Authorised use only.\n",
    sshd_config: [
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey ${folder}/host`,
      `AuthorizedKeysFile ${folder}/login.pub`,
      `Banner ${folder}/banner`,
      "PidFile none",
      "StrictModes no",
      "UsePAM no",
      // On loopback, compressing the uploads and the default key exchange would only cost CPU.
      "Compression no",
      "KexAlgorithms curve25519-sha256",
      "PasswordAuthentication no",
      "KbdInteractiveAuthentication no",
      "SetEnv PATH=/usr/bin:/bin",
      ...helpersOf(sshd),
      "",
    ].join("\n"),
  });

  const child = spawn(
    "unshare",
    ["--mount", "--propagation", "private", "sh", "-c", START, "sh", folder, sshd, node ? "" : SYSTEM_NODES],
    {
      env: { PATH: process.env.PATH },
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  const namespace = `/proc/${child.pid}/ns/mnt`;
  let log = "";
  const exited = once(child, "exit");
  await new Promise((resolve, reject) => {
    child.stderr.on("data", (text) => (log += text).includes("Server listening") && resolve(null));
    void exited.then(() => reject(new Error(`sshd did not start: ${log}`)));
  });

  return {
    /** As `gate` and `doctor` take it. */
    ssh: { host: "127.0.0.1", user: USER, port, key, knownHosts: `[127.0.0.1]:${port} ${hostKey}` },
    keyFile: join(folder, "login"),
    publicKey,
    hostKey,
    /** The login's HOME. */
    home,
    setEnvironment,
    setShell,
    /** Takes a program away from the login, until the function that it gives is called. */
    hide(program: string) {
      const inside = (...command: string[]) =>
        void execFileSync("nsenter", [`--mount=${namespace}`, ...command]);
      inside("mount", "--bind", "/dev/null", program);
      return () => inside("umount", program);
    },
    /** How many logins have succeeded. */
    logins: () => log.match(/Accepted publickey/g)?.length ?? 0,
    async stop() {
      child.kill();
      await exited;
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

/** From OpenSSH 9.8, sshd is several programs, which it looks for where they would be installed. */
function helpersOf(sshd: string) {
  return Object.entries({ SshdSessionPath: "sshd-session", SshdAuthPath: "sshd-auth" })
    .map(([setting, name]) => [setting, join(dirname(sshd), "../lib/openssh", name)])
    .filter(([, path]) => existsSync(path))
    .map((line) => line.join(" "));
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as { port: number };
  await once(server.close(), "close");
  return port;
}
