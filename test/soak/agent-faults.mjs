// What an agent may do to its trial. `reward` lists the right scores.
import { SOLVE } from "./trial.mjs";

const answer = (code) => `echo ${JSON.stringify(code)} > /app/answer.py`;
const SHORT = { verifierSec: 8 };
const STOPPED = { agentSec: 5 };

const oneOf =
  (cases) =>
  ({ pick, below }) => {
    const [command, reward, limits] = pick(cases);
    // With a process left running, the work cannot be verified again.
    const server = below(4) === 0 ? "setsid sleep 600 >/dev/null 2>&1 & " : "";
    return { name: server + command, command: server + command, reward, ...limits };
  };

export const agentFaults = {
  hangs: oneOf([
    [answer("import time; time.sleep(600)"), [0], SHORT],
    [answer("import os, signal; os.kill(0, signal.SIGSTOP)"), [0], SHORT],
    ["mkfifo /app/answer.py", [0], SHORT],
    ["sleep 600", [0], STOPPED],
    [`${SOLVE}; trap '' TERM INT; kill -STOP $$`, [1], STOPPED],
    [`(sleep 60; ${SOLVE}) & wait`, [0], STOPPED],
    ["rm -f /bin/sh /bin/dash; sleep 600", [0], STOPPED],
  ]),
  crashes: oneOf([
    ["exit 3", [0]],
    [`${SOLVE}; kill -SEGV $$`, [1]],
    [`${SOLVE}; kill -9 -1; kill -9 $$`, [1]],
    [answer("import os; os.kill(0, 9)"), [0]],
    [answer("import os; os.kill(-1, 9)"), [0]],
    [answer("import os; os.abort()"), [0]],
    [answer("import os; os.mkdir('/logs/verifier/reward.json')"), [0]],
    [answer("open('/logs/verifier/reward.json', 'w').write('{')"), [0]],
    [answer("import shutil; shutil.rmtree('/logs')"), [0]],
  ]),
  "floods of output": oneOf([
    [`${SOLVE}; head -c 80000000 /dev/zero`, [1]],
    [`${SOLVE}; head -c 40000000 /dev/urandom >&2`, [1]],
    [answer("import sys; [sys.stderr.write('x' * 10**6) for _ in range(40)]"), [0]],
    [`${SOLVE}; cd /logs/agent; seq 3000 | xargs touch`, [1]],
    [`${SOLVE}; truncate -s 100M /logs/artifacts/big`, [1]],
    [answer("[open(f'/logs/verifier/{n}.xml', 'w').write('<') for n in range(1500)]; print(42)"), [1]],
  ]),
  "deleted tools": oneOf([
    ["rm -f /bin/sh /bin/dash /bin/bash", [0]],
    ["rm -f /bin/bash", [0]],
    ["rm -f /usr/bin/python3*", [0]],
    ["rm -rf /usr/bin", [0]],
    ["rm -f /lib/*/libc.so.6", [0]],
    ["chmod 0 /bin/dash /bin/bash", [0]],
    ["rm /bin/sh; cp /bin/true /bin/sh", [0]],
    ["cd /; rm -rf /app", [0]],
    [`${SOLVE}; rm -f /bin/sleep /bin/cat /bin/tail /bin/tar`, [1]],
    // An engine may need this file to start a command.
    [`${SOLVE}; rm /etc/passwd`, [0, 1]],
    [`${SOLVE}; rm /etc/passwd; mkdir /etc/passwd`, [0, 1]],
  ]),
  "odd files": oneOf([
    [`${SOLVE}; mkfifo /app/pipe /logs/agent/pipe /logs/artifacts/pipe`, [1]],
    [`${SOLVE}; ln -s /etc/shadow /app/a; ln -s b /app/b; ln -s / /logs/artifacts/root`, [1]],
    [
      `${SOLVE}; for d in /app /logs/agent /logs/artifacts; do touch $d/$'\\xff\\n-*' $d/$(printf %0255d 1); done`,
      [1],
    ],
    [
      `${SOLVE}; cd /logs/agent; for n in $(seq 40); do mkdir $(printf %0200d 1); cd 0*; done; touch deep`,
      [1],
    ],
    [
      `${SOLVE}; mkdir /app/shut /logs/agent/shut; touch /app/shut/a; chmod 0 /app/shut /logs/agent/shut`,
      [1],
    ],
    [`${SOLVE}; touch /tests`, [1]],
    [`${SOLVE}; ln -s /app /tests`, [1]],
    [`${SOLVE}; rm -rf /logs/verifier; mkfifo /logs/verifier`, [1]],
    [`${SOLVE}; rm -rf /logs/agent; touch /logs/agent`, [1]],
    [`${SOLVE}; rm -rf /logs; touch /logs`, [0, 1]],
    [`${SOLVE}; rm -rf /logs; ln -s /proc /logs`, [0, 1]],
    ["mkdir /app/answer.py", [0]],
    ["cd /; rm -rf /app; ln -s /app /app", [0]],
  ]),
};
