import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { tempFolder, type Files } from "#test/files";
import { describeFinding } from "../results/finding.js";
import { composeRefusals, readCompose, withBuildOptions } from "./index.js";

const FILE = "environment/docker-compose.yaml";
const SETTINGS = { dockerImage: null, limits: { cpus: 2, memoryMb: 512, storageMb: null }, env: {} };

function read(yaml: string, files: Files = {}, host: Record<string, string> | null = {}, settings = {}) {
  const dir = tempFolder({ [FILE]: yaml, "environment/Dockerfile": "FROM a", ...files });
  symlinkSync(tempFolder({ Dockerfile: "FROM a", env: "A=1" }), join(dir, "environment/link"));
  return readCompose(dir, FILE, { ...SETTINGS, ...settings }, host);
}

/** The given lines start at line 4. */
const db = (lines: string) =>
  `services:\n  db:\n    image: postgres\n${lines.replace(/^(?!!)/gm, "    ").replace(/^!/gm, "")}\n`;

async function side(lines: string, files: Files = {}, host = {}) {
  const { compose, findings } = await read(db(lines), files, host);
  return compose?.sides[0] ?? expect.fail(findings.map(describeFinding).join("\n"));
}

describe("reading", () => {
  test("Harbor's older boilerplate comes to plain settings of main", async () => {
    const { compose, summary, findings } = await read(`
services:
  main:
    build: { context: "\${CONTEXT_DIR}" }
    image: \${MAIN_IMAGE_NAME}
    environment: [TEST_DIR=/tests]
    volumes:
      - \${HOST_VERIFIER_LOGS_PATH}:\${ENV_VERIFIER_LOGS_PATH}
      - \${HOST_AGENT_LOGS_PATH}:\${ENV_AGENT_LOGS_PATH}
    deploy: { resources: { limits: { cpus: "\${CPUS}", memory: "\${MEMORY}" } } }`);
    expect([findings, composeRefusals(summary, [])]).toEqual([[], []]);
    expect(compose?.main).toMatchObject({
      image: { kind: "build", context: "environment", dockerfile: { path: "environment/Dockerfile" } },
      env: { TEST_DIR: "/tests" },
      mounts: [],
      limits: { cpus: 2, memoryMb: 512 },
    });
  });

  test("anchors, short forms and links", async () => {
    const { compose } = await read(
      `
x-base: &base { image: app, restart: always, working_dir: /a }
services:
  main: { links: ["web:site"], depends_on: { gone: { required: false } } }
  builder: { build: ./app, image: app }
  web:
    <<: *base
    working_dir: /b
    command: sh -c 'echo "a b"' c\\ d ""
    healthcheck: { test: exit 0, interval: 1m30s, retries: 2 }
    volumes: [data:/data, ./app:/src:ro, ./app/Dockerfile:/f, ./new:/new]
volumes: { data: }`,
      { "environment/app/Dockerfile": "FROM a" },
    );
    expect(compose?.main.dependsOn).toEqual([
      { service: "web", condition: "service_started", required: true },
    ]);
    expect(compose?.sides[1]).toMatchObject({
      image: { kind: "build", context: "environment/app" },
      workdir: "/b",
      command: ["sh", "-c", 'echo "a b"', "c d", ""],
      healthcheck: { command: ["/bin/sh", "-c", "exit 0"], intervalSec: 90, retries: 2 },
      networks: [{ network: "default", names: ["web", "site"] }],
      mounts: [
        { kind: "volume", name: "data" },
        { kind: "folder", path: "environment/app", readOnly: true },
        { kind: "file", readOnly: false },
        { kind: "missing" },
      ],
      settings: { restart: "always" },
    });
  });

  test.each([
    ["$SET-${SET}", "v-v"],
    ["$$SET $ {a} $1", "$SET $ {a} $1"],
    ["${UNSET}", ""],
    ["${EMPTY:-d} ${EMPTY-d} ${UNSET-d}", "d  d"],
    ["${SET:+y}${EMPTY:+n}${EMPTY+y}${UNSET+n}", "yy"],
    ["${UNSET:-${ALSO:-$SET}}!", "v!"],
    ["$FILED $BOTH", "file host"],
    ["$constructor", ""],
  ])("%s is filled in as %j", async (written, value) => {
    const files = { "environment/.env": "FILED=file\nBOTH=file" };
    const { env } = await side(`environment: { A: '${written}' }`, files, {
      SET: "v",
      EMPTY: "",
      BOTH: "host",
    });
    expect(env).toEqual({ A: value });
  });

  test("env_file is read as Compose does, under environment", async () => {
    const text = `# note\r\nexport A=1 # note\nB="x\\n$A \\$A"\nC='$A\n#'\nD = a#b\nSET\nUNSET\nE=file\n`;
    const lines = "env_file: [a.env, { path: none.env, required: false }]\nenvironment: [E=own, ALSO_UNSET]";
    const { env } = await side(lines, { "environment/a.env": text }, { SET: "v" });
    expect(env).toEqual({ A: "1", B: "x\n1 $A", C: "$A\n#", D: "a#b", SET: "v", E: "own" });
  });

  test("before a run, a value that needs the host is not judged", async () => {
    const yaml = "services:\n  db:\n    image: ${IMAGE:?}";
    const { findings, summary } = await read(yaml, {}, null);
    expect(findings).toEqual([]);
    expect(summary).toMatchObject({
      sideServices: ["db"],
      variables: [{ name: "IMAGE", need: "required", line: 3 }],
    });
    expect((await read(yaml)).findings).toMatchObject([{ rule: "compose-invalid", line: 3 }]);
  });

  test("arguments and a target become a Dockerfile with the same lines", () => {
    const text = "ARG A=1 \\\n  B\nFROM x AS one\nARG A\nFROM y\n";
    expect(withBuildOptions(text, { args: { A: 'a"$b' }, target: "ONE" })).toBe(
      'ARG A="a\\"\\$b" B\n\nFROM x AS one\nARG A="a\\"\\$b"\n',
    );
    expect(() => withBuildOptions(text, { args: {}, target: "two" })).toThrow("no stage two");
  });
});

describe("refusals", () => {
  test.each([
    ["extends: { file: ../../a.yaml, service: a }", "4: services.db.extends is not supported"],
    ["!include: [../../a.yaml]", "4: include is not supported"],
    ["pid: host", "4: services.db.pid is not supported"],
    ["volumes_from: [container:a]", "4: services.db.volumes_from is not supported"],
    ["network_mode: host", "4: services.db.network_mode must be none or service:NAME"],
    ["!networks: { default: { external: true } }", "4: networks.default.external is not supported"],
    ["!networks: { default: { driver: macvlan } }", "4: networks.default.driver must be bridge"],
    [
      "!volumes:\n!  a:\n!    driver_opts: { o: bind, device: / }",
      "6: volumes.a.driver_opts is not supported",
    ],
    ["!volumes: { a: { name: other } }", "4: volumes.a.name is not supported"],
    ["env_file: ../../env", "4: services.db.env_file[0] names ../../env, which is outside"],
    ["env_file: link/env", "4: services.db.env_file[0] is refused: environment/link/env leads out"],
    ["build: /", "4: services.db.build.context names /, which is outside"],
    ["build: https://example.org/a.git", "which is outside the task's folder"],
    ["build: link", "4: services.db.build.context is refused"],
    ["build: { dockerfile: link/Dockerfile }", "4: services.db.build.dockerfile is refused"],
    ["build: { network: host }", "4: services.db.build.network is not supported"],
    ["build: { additional_contexts: [a=/] }", "additional_contexts is not supported"],
    ["volumes: [./link:/a]", "4: services.db.volumes[0] is refused"],
    [
      "volumes: ['./Dockerfile:/a,source=/']",
      "4: services.db.volumes[0].target must be an absolute path without",
    ],
    ["volumes: [./a:/a:rshared]", "4: services.db.volumes[0].rshared is not supported"],
    ["volumes: [a:/a]", '4: services.db.volumes[0] names the volume "a"'],
    ["volumes: ['$HOST_VERIFIER_LOGS_PATH:/a']", "not /logs/verifier"],
    ["tmpfs: /a:bind", "4: services.db.tmpfs[0].options must be among"],
    ["secrets: [a]\n!secrets: { a: { file: /a } }", "5: secrets.a.file names /a, which is outside"],
    ["!configs: { a: { file: Dockerfile, environment: A } }", "4: configs.a.environment is not supported"],
    ["environment: ['A*']", "4: services.db.environment"],
    ["depends_on: [dv]", "4: services.db.depends_on.dv names no service"],
    ["depends_on: [main]\n!  main: { depends_on: [db] }", "leads to a loop among main, db"],
    ["healthcheck: { interval: 5 }", "4: services.db.healthcheck.interval must be a time"],
    ["command: echo 'a", "4: services.db.command must be a list, or a line whose quotes are closed"],
    ["command: echo ${a b}", "4: services.db.command has a ${ that Compose cannot read"],
    ["image: again", "4: The YAML cannot be read: Map keys must be unique"],
    ["labels: &a { a: *a }", "holds itself"],
    ["!  main: { volumes: [./a:/tests] }", "4: services.main.volumes[0] mounts /tests"],
  ])("%j is an error for everyone", async (lines, message) => {
    const { compose, findings } = await read(db(lines));
    expect(compose).toBeNull();
    expect(findings.map(describeFinding)).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    ["privileged: true", "4: services.db.privileged is not taken from a pull request"],
    ["cap_add: [NET_ADMIN]", "4: services.db.cap_add is not taken"],
    ["<<: { devices: [/dev/fuse] }", "4: services.db.devices is not taken"],
    ["security_opt: [seccomp:unconfined]", "4: services.db.security_opt is not taken"],
    ["extra_hosts: [host:host-gateway]", "4: services.db.extra_hosts is not taken"],
    ["ports: ['80:80']", "4: services.db.ports is not taken"],
    [
      "volumes:\n  - /srv:/a",
      "5: services.db.volumes[0] is not taken from a pull request, as /srv is outside",
    ],
    ["volumes: [../..:/a]", "4: services.db.volumes[0] is not taken"],
    ["volumes: ['${ALLOWED:-.}:/a']", "as /srv is outside"],
    ["environment:\n  - A=$ALLOWED\n  - KEY", "6: KEY is a variable of the host"],
    ["environment:\n  KEY:", "5: KEY is a variable of the host"],
    ["command: echo ${A:-$KEY}", "4: KEY is a variable of the host"],
    ["build: { args: [KEY] }", "4: KEY is a variable of the host"],
    ["env_file: a.env", "environment/a.env:2: KEY is a variable of the host"],
  ])("%j is honoured by run, and refused by a gate", async (lines, message) => {
    const { compose, summary } = await read(
      db(lines),
      { "environment/a.env": "A=1\nKEY" },
      { ALLOWED: "/srv" },
    );
    expect(compose).not.toBeNull();
    expect(composeRefusals(summary, ["ALLOWED"]).map(describeFinding)).toEqual([
      expect.stringContaining(message),
    ]);
  });
});
