import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, service } from "#test/needs";
import { SAVINGS } from "#test/savings";
import { readCompose } from "./index.js";

const HOST = { SET: "v", EMPTY: "", BOTH: "host" };
const PROGRAM = join(process.env.BENCHGATE_TEST_HARBOR_CLIENT ?? "", "bin/docker-compose");
const FILES = {
  "environment/.env": "FILED=file\nBOTH=file\nCHAIN=${FILED}2\n",
  "environment/a.env": [
    "# note\r",
    "export A=1 # note",
    String.raw`B="x\n$A \$A \"q\""`,
    "C='$A\n#'",
    "D = a#b",
    "E: colon",
    "F=",
    "SET",
    "UNSET",
    "BOTH=own",
    "G=$BOTH ${NONE:-d} $FILED",
    "OVER=file",
  ].join("\n"),
  "environment/docker-compose.yaml": String.raw`
x-base: &base { image: a, working_dir: /a, shm_size: 1.5g }
services:
  one:
    <<: *base
    working_dir: /b
    env_file: a.env
    command: sh -c 'echo "a b" $$X' c\ d "" "e\"f" $SET
    environment:
      OVER: own
      NUMBER: 1.10
      FLAG: true
      EMPTY:
      UNSET_TOO:
      FORMS: $SET-@{SET} $$SET @{UNSET} @{EMPTY:-d} @{EMPTY-d} @{UNSET-d} @{SET:+y}@{EMPTY:+n}@{EMPTY+y}
      NESTED: "@{UNSET:-@{ALSO:-$SET}}! {a} $ $1"
      LAYERS: $FILED $BOTH $CHAIN
  two:
    <<: [{ working_dir: /first }, *base]
    command: [a b, "$SET"]
    environment: [A=b=c, SET, FILED, UNSET, "C= d "]
`.replaceAll("@", "$"),
};

describeWith([service("Docker Compose", "BENCHGATE_TEST_HARBOR_CLIENT")], "beside Docker Compose", () => {
  it("variables, env files, commands and merges come out the same", async () => {
    const dir = tempFolder(FILES);
    const printed = execFileSync(PROGRAM, ["config", "--format", "json"], {
      cwd: join(dir, "environment"),
      env: { ...HOST, HOME: dir },
      encoding: "utf8",
      stdio: "pipe",
    });
    // It prints a file that can be read again, with each $ doubled.
    const theirs = Object.values(JSON.parse(printed.replaceAll("$$", "$")).services);
    const environment = {
      dockerImage: null,
      limits: { cpus: null, memoryMb: null, storageMb: null },
      env: {},
    };
    const { compose } = await readCompose(dir, "environment/docker-compose.yaml", environment, HOST);

    expect(
      compose?.sides.map(({ env, command, workdir, settings }) => [env, command, workdir, settings.shmBytes]),
    ).toEqual(
      theirs.map(({ environment: env, command, working_dir, shm_size }) => [
        Object.fromEntries(Object.entries(env).filter(([, value]) => value !== null)),
        command,
        working_dir,
        Number(shm_size),
      ]),
    );
  });

  it("a spelling that it refuses or reads otherwise has a warning, and no other has", async () => {
    const file = "environment/docker-compose.yaml";
    const of = (line) => `services:\n  a:\n    image: a\n    env_file: a.env\n    ${line}\n`;
    const numbers = "010 07 1_000 2026-01-02 1000000.0 3.10 12345678901234567890 '010'".split(" ");
    const lines = [
      ...["4G", "4 GiB", "4Gi", '""'].map((size) => `mem_limit: ${size}`),
      ...numbers.map((value) => `environment: { N: ${value} }`),
      ...["user: 1000", 'user: "1000"', "command: [sleep, 5]", "healthcheck: { interval: 0 }"],
    ];
    const cases = [
      ...lines.map((line) => ({ [file]: of(line) })),
      ...["mark", "cr", "utf16le"].map((way) => ({ "environment/a.env": SAVINGS[way]("A=1\nB=2\n") })),
    ];
    const environment = { dockerImage: null, limits: {}, env: {} };
    for (const files of cases) {
      const dir = tempFolder({ [file]: of(""), "environment/a.env": "A=1\n", ...files });
      const options = { cwd: join(dir, "environment"), env: { HOME: dir }, encoding: "utf8" } as const;
      const { status, stdout } = spawnSync(PROGRAM, ["config", "--format", "json"], options);
      const theirs = status === 0 ? JSON.parse(stdout).services.a.environment : null;
      const { compose, findings } = await readCompose(dir, file, environment, {});
      expect(compose).not.toBeNull();
      const assertion = expect.soft(compose?.sides[0].env, JSON.stringify(files));
      (findings.some(({ rule }) => rule === "harbor-differs") ? assertion.not : assertion).toEqual(theirs);
    }
  });
});
