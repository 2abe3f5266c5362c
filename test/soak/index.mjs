// `npm run soak [-- --trials N --seed S --only CASE]`: trials with one injected fault each, and whose fault each became.
// It needs root and `eval "$(.ci/services)"`, and runs in mount and network namespaces of its own.
import { execFileSync, spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { agentFaults } from "./agent-faults.mjs";
import { ourFaults } from "./our-faults.mjs";
import { MIRROR, runCase } from "./trial.mjs";

const { values } = parseArgs({
  options: {
    trials: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    only: { type: "string", multiple: true },
    dist: { type: "string", default: resolve(import.meta.dirname, "../../dist") },
    inside: { type: "boolean" },
  },
});
const AT_ONCE = 4;

if (!values.inside) {
  const kept = Object.entries(process.env).filter(([name]) =>
    /^(PATH|DOCKER_HOST|BENCHGATE_TEST_.*)$/.test(name),
  );
  const command = ["--mount", "--net", process.execPath, ...process.argv.slice(1), "--inside"];
  process.exit(
    spawnSync("unshare", command, { stdio: "inherit", env: Object.fromEntries(kept) }).status ?? 1,
  );
}
execFileSync("sh", ["-c", `ip link set lo up && ip address add ${MIRROR}/32 dev lo`]);
const product = {
  ...(await import(`${values.dist}/index.js`)),
  ...(await import(`${values.dist}/testing.js`)),
};

/** Each case has a generator of its own, so that `--only` repeats it. */
function planOf(number) {
  let state = Number(values.seed) * 1_000_003 + number;
  const below = (bound) => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 8) % bound;
  };
  const pick = (list) => list[below(list.length)];
  const side = number % 2 === 0 ? "ours" : "agent";
  const groups = Object.entries(side === "ours" ? ourFaults : agentFaults);
  const [group, make] = groups[Math.floor(number / 2) % groups.length];
  const setting = {
    sandbox: pick(["docker", "local"]),
    separate: below(4) === 0,
    retries: Number(below(4) > 0),
  };
  return { number, side, group, ...setting, ...make({ ...setting, pick, below }) };
}

/** With a fault of ours the agent's answer is right, so any score but 1 is the fault's. */
function isWrong({ side, reward }, trial) {
  if (side === "agent") return trial.status !== "scored" || !reward.includes(trial.reward);
  if (trial.status === "scored") return trial.reward !== 1;
  return trial.error.owner !== "infrastructure";
}

const numbers =
  values.only?.map(Number) ?? Array.from({ length: Number(values.trials) }, (_, number) => number);
const results = [];
async function work() {
  for (let number; (number = numbers.shift()) !== undefined;) {
    const plan = planOf(number);
    const { trial, injected } = await runCase(plan, product);
    const wrong = isWrong(plan, trial);
    results.push({ plan, trial, injected, wrong });
    if (!wrong && !values.only) continue;
    const { sandbox, separate, retries, name } = plan;
    const { reward, error, marks, warnings } = trial;
    const told = {
      sandbox,
      separate,
      retries,
      reward,
      error,
      marks,
      warnings: warnings.map(({ kind }) => kind),
    };
    console.log(`${wrong ? "WRONG" : "right"}: case ${number}, ${name}: ${JSON.stringify(told)}`);
  }
}
await Promise.all(Array.from({ length: AT_ONCE }, work));

const count = (list, holds) => list.filter(holds).length;
const groups = [...new Set(results.map(({ plan }) => `${plan.side}: ${plan.group}`))].sort();
console.table(
  groups.map((group) => {
    const own = results.filter(({ plan }) => `${plan.side}: ${plan.group}` === group);
    const scored = count(own, ({ trial }) => trial.status === "scored");
    const injected = count(own, (each) => each.injected);
    return {
      group,
      trials: own.length,
      injected,
      scored,
      errors: own.length - scored,
      wrong: count(own, (each) => each.wrong),
    };
  }),
);
const [ours, agents] = ["ours", "agent"].map((side) =>
  results.filter(({ plan, injected }) => plan.side === side && injected),
);
const becameScore = count(ours, ({ trial, wrong }) => wrong && trial.status === "scored");
console.log(`Faults of ours that became a score: ${becameScore} of ${ours.length}.`);
console.log(
  `Agents' faults that left the mean: ${count(agents, ({ trial }) => trial.status !== "scored")} of ${agents.length}.`,
);
process.exit(results.some(({ wrong }) => wrong) ? 1 : 0);
