import { describe, expect, it } from "vitest";
import { findInRegistry } from "./datasets/registry.js";
import { parseRepo } from "./datasets/repo.js";
import { warningsOf } from "./job/checks.js";
import { parseJobFile } from "./job/parse.js";
import { JobSecrets } from "./request/secrets.js";

const parse = (text, edits = {}) => parseJobFile(Buffer.from(text), "job.yaml", edits);

describe("a job file", () => {
  it("takes numbers in quotes, and lines that end in CR", () => {
    const job = parse('job_name: "7"\rn_attempts: "2"\ragents: [{ name: nop, max_timeout_sec: "1.5" }]\r');
    expect(job).toMatchObject({ job_name: "7", n_attempts: 2, agents: [{ max_timeout_sec: 1.5 }] });
  });

  it("takes old spellings, under the new ones and the overrides", () => {
    const text = `
n_concurrent_trials: 2
orchestrator: { type: local, n_concurrent_trials: 9, retry: { max_retries: 3, min_wait_sec: 5 } }
environment: { delete: yes, env: ["A=b=c"] }
datasets: [{ name: d, registry: { path: r.json } }]`;
    const job = parse(text, { overrides: ["retry.max_retries=1", "environment.env.B=x"] });
    expect(job).toMatchObject({
      n_concurrent_trials: 2,
      retry: { max_retries: 1, min_wait_sec: 5 },
      environment: { env: { A: "b=c", B: "x" } },
      datasets: [{ registry_path: "r.json" }],
    });
    expect(warningsOf(job)).toEqual([]);
  });

  it("overrides one entry, each entry or a new one, and no other use of an anchor", () => {
    const overrides = ["agents.1.kwargs.a=2", "agents.+.name=z", "agents.*.model_name=m"];
    expect(parse("agents: [{ kwargs: &k { a: 1 } }, { kwargs: *k }]", { overrides }).agents).toEqual([
      { kwargs: { a: 1 }, model_name: "m" },
      { kwargs: { a: 2 }, model_name: "m" },
      { name: "z", model_name: "m" },
    ]);
    expect(() => parse("{}", { overrides: ["agents.3.name=x"] })).toThrow("agents has fewer entries");
  });

  it.each([
    ["\nagents:\n  - skills: [x]", "job.yaml:3: agents.0.skills: cannot be honoured"],
    ["verifier: { disable: true }", "verifier.disable: cannot be honoured"],
    ["environment: { override_gpus: 1 }", "override_gpus: cannot be honoured"],
    ["environment: { import_path: 'a.b:C' }", "import_path: cannot be honoured"],
    ["n_atempts: 2", "Did you mean n_attempts?"],
    ["timeout_multiplier: 0", "timeout_multiplier"],
    ["datasets: [{ name: terminal-bench, version: '2.0' }]", "registry_path"],
    ["agents: [{ concurrency_group: g }]", "needs the same n_concurrent"],
    ["agents: [{ extra_allowed_hosts: ['https://a.test'] }]", "must be a host name"],
    ["artifacts: [{ source: /a, destination: ../b }]", "artifacts.0"],
    ["artifacts: [{ source: /a, destination: ./manifest.json }]", "artifacts.0"],
    ["a: &a [*a]", "holds itself"],
  ])("refuses %j", (text, words) => {
    expect(() => parse(text)).toThrow(words);
  });

  it("names each key that has no effect", () => {
    const job = parse(
      "debug: true\nenvironment: { delete: false }\nmetrics: [{ type: uv-script }]\nagents: [{}, { include_logs: [a] }]",
    );
    expect(warningsOf(job).map((text) => text.split(" ")[0])).toEqual([
      "debug",
      "agents.1.include_logs",
      "environment.delete",
      "metrics.0",
    ]);
  });
});

describe("a job's secrets", () => {
  it("become templates, wherever they are spelt out", () => {
    const secrets = new JobSecrets({ A_KEY: "the-host's", T: "t" });
    const env = {
      A_KEY: "the-host's",
      B_KEY: "literal",
      C_KEY: "${UNSET:-fallback}",
      MAX_TOKENS: "5",
      USE_AUTH: "1",
    };
    expect(Object.values(secrets.hide("env", env))).toEqual([
      "${A_KEY}",
      "${BENCHGATE_SECRET_B_KEY}",
      "${BENCHGATE_SECRET_C_KEY}",
      "5",
      "1",
    ]);
    secrets.hide("env", { B_KEY: "another" });
    secrets.hideHeaders("headers", { Authorization: "Bearer ${T}", Accept: "*/*" });
    expect(Object.values(secrets.variables)).toEqual(["literal", "fallback", "another", "Bearer t"]);
    expect(() => secrets.hide("env", { A_KEY: "sk-a****xyz" })).toThrow("was masked");
    expect(secrets.hide("env", { A: "${UNSET}" })).toEqual({ A: "${UNSET}" });
  });
});

describe("sources", () => {
  it.each([
    ["org/name@v1", "https://github.com/org/name.git", "v1"],
    ["git.test/org/name/tree/main/a/b", "https://git.test/org/name", "main", "a/b"],
    ["git@git.test:org/name.git", "git@git.test:org/name.git", "HEAD"],
    ["ssh://git@git.test/org/name", "ssh://git@git.test/org/name", "HEAD"],
    ["https://me:pw@git.test/org/name@release/1", "https://me:pw@git.test/org/name", "release/1"],
  ])("reads the repo %s", (given, url, ref, folder = undefined) => {
    expect(parseRepo(given)).toEqual({ url, ref, folder });
  });

  it.each([
    [["1.9", "1.10", "1.10rc1", "zeta"], "1.10"],
    [["2.0", "head"], "head"],
    [["alpha", "beta"], "beta"],
  ])("of the versions %j takes %s", (versions, wanted) => {
    const text = JSON.stringify(versions.map((version) => ({ name: "d", version, tasks: [] })));
    expect(findInRegistry(text, "r.json", "d").version).toBe(wanted);
  });
});
