// Faults on benchgate's side. The agent's answer is always right.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MIRROR, SOLVE } from "./trial.mjs";

const PHASES = ["build", "start", "setup", "agent", "collect", "verify"];

/** Calls `strike` once, that long after the phase has begun. */
function during(phase, delayMs, { hooks, ended }, strike) {
  hooks.onPhase = (begun) => {
    if (begun !== phase) return;
    hooks.onPhase = () => undefined;
    if (delayMs === 0) strike();
    else sleep(delayMs, null, { signal: ended }).then(strike, () => undefined);
  };
}

function killLocalSandboxes(home) {
  const find = [join(home, "local/runs"), "-maxdepth", "4", "-name", "init.json"];
  try {
    const files = execFileSync("find", find, { encoding: "utf8", stdio: "pipe" }).split("\n").filter(Boolean);
    return (
      files.map((file) => process.kill(JSON.parse(readFileSync(file, "utf8")).pid, "SIGKILL")).length > 0
    );
  } catch {
    return false;
  }
}

/** Some trials leave a process, so that no snapshot can stand for their work. */
const work = (below) => ({
  command: below(3) === 0 ? `${SOLVE}; setsid sleep 600 >/dev/null 2>&1 &` : SOLVE,
});

export const ourFaults = {
  "engine, calls"({ pick, below }) {
    const [phase, fault, skipped, calls] = [
      pick(PHASES),
      pick(["refuse", "drop", "cut"]),
      below(6),
      pick([1, 1, 2, 5]),
    ];
    const inject = (world) =>
      during(phase, 0, world, () => {
        let seen = 0;
        world.hooks.onEngineCall = () => {
          if (++seen <= skipped || seen > skipped + calls) return undefined;
          world.injected();
          return fault;
        };
      });
    return {
      name: `${fault} ${calls} calls, ${skipped} into ${phase}`,
      sandbox: "docker",
      inject,
      ...work(below),
    };
  },

  "engine, sandboxes"({ pick, below, sandbox }) {
    const [phase, delayMs] = [pick(PHASES.slice(2)), below(2) * below(120)];
    const restarts = sandbox === "docker" && below(3) === 0;
    const inject = (world) =>
      during(phase, delayMs, world, async () => {
        if (restarts) world.engine.dropConnections();
        if (sandbox === "local" ? killLocalSandboxes(world.home) : await world.engine.killContainers())
          world.injected();
      });
    return {
      name: `killed ${delayMs} ms into ${phase}${restarts ? ", with a restart" : ""}`,
      inject,
      ...work(below),
    };
  },

  disk({ pick, below }) {
    const [phase, lastsMs] = [pick(PHASES), pick([50, 300, Infinity])];
    const inject = (world) =>
      during(phase, 0, world, () => {
        const filler = join(world.disk, "filler");
        try {
          writeFileSync(filler, Buffer.alloc(64 * 2 ** 20));
        } catch {
          world.injected();
        }
        if (lastsMs < Infinity) setTimeout(() => rmSync(filler, { force: true }), lastsMs);
      });
    return { name: `full for ${lastsMs} ms from ${phase}`, smallDisk: true, inject, ...work(below) };
  },

  "gateway, connections"({ pick, below }) {
    const [fault, times] = [pick(["drop", "cut", "garble"]), 1 + below(3)];
    function inject({ hooks, injected }) {
      let seen = 0;
      hooks.onConnection = () => (++seen > times ? undefined : (injected(), fault));
    }
    return { name: `${fault} ${times} connections`, inject, ...(below(8) === 0 && { agent: "claude-code" }) };
  },

  "gateway, ledger"({ below }) {
    const lasts = below(2) === 0;
    function inject({ hooks, disk, injected }) {
      const ledger = join(disk, "job/spending.jsonl");
      hooks.onQueued = () => {
        rmSync(ledger, { force: true });
        mkdirSync(ledger, { recursive: true });
        injected();
      };
      if (!lasts) hooks.onRetry = () => rmSync(ledger, { recursive: true, force: true });
    }
    return { name: `the ledger cannot be opened ${lasts ? "for good" : "once"}`, inject };
  },

  provider({ pick, below }) {
    const faults = ["broken-stream", "stream-error", "bad-key", "no-balance"].map((fault) => ({ fault }));
    const statuses = [404, 429, 500, 502, 503, 529].map((status) => ({ status, retryAfterSec: 1 }));
    const [reply, times] = [pick([...faults, ...statuses]), 1 + below(3)];
    function inject({ hooks, injected }) {
      let seen = 0;
      hooks.onModelCall = () => (++seen > times ? undefined : (injected(), { text: "print(", ...reply }));
    }
    return {
      name: `${times} times ${JSON.stringify(reply)}`,
      inject,
      ...(below(8) === 0 && { agent: "claude-code" }),
    };
  },

  network({ pick, below }) {
    const [onFailure, lasts] = [
      pick(["exit 1", "{ echo 0 > /logs/verifier/reward.txt; exit; }"]),
      below(2) === 0,
    ];
    function inject({ hooks, mirror, port, injected }) {
      let verifications = 0;
      hooks.onPhase = (phase) => {
        if (phase === "verify" && ++verifications === 1) {
          mirror.close();
          injected();
        }
        // A passing outage ends as the next sandbox starts, which is the control's.
        if (phase === "start" && !lasts && !mirror.listening) mirror.listen(port, MIRROR);
      };
    }
    const beforeTests = (url) =>
      `python3 -c 'import urllib.request as r; r.urlopen("${url}")' || ${onFailure}`;
    return {
      name: `the mirror is down ${lasts ? "for good" : "once"}, and the tests ${onFailure}`,
      beforeTests,
      inject,
      ...work(below),
    };
  },
};
