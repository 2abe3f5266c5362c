import { execFileSync } from "node:child_process";
import { readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, harbor } from "#test/needs";
import { SAVINGS } from "#test/savings";
import { FULL_TOML } from "../../test/reading.js";
import { readTask } from "./folder.js";
import { uploadFilter } from "./upload-filter.js";

function readWithHarbor(dirs) {
  const python = join(process.env.BENCHGATE_TEST_HARBOR!, "bin/python");
  const script = join(import.meta.dirname, "../../test/harbor_reading.py");
  return JSON.parse(execFileSync(python, ["-W", "ignore", script, ...dirs], { encoding: "utf8" }));
}

async function readWithBenchgate(dir) {
  const { task, findings } = await readTask(dir);
  if (!task) return { read: null, warned: false };
  const skip = await uploadFilter(dir, "tests");
  const uploaded = readdirSync(join(dir, "tests"), { recursive: true, encoding: "utf8" })
    .filter((path) => !skip(path, statSync(join(dir, "tests", path)).isDirectory()))
    .sort();
  const { packageName, instruction, metadata, artifacts, environment, agent, solution } = task;
  // A task's choice of verifier is benchgate's own, and the separate sandbox has tests of its own.
  const verifier = { ...task.verifier, name: undefined, separate: undefined };
  return {
    read: { packageName, instruction, metadata, artifacts, environment, agent, solution, verifier, uploaded },
    warned: findings.some(({ rule }) => rule === "harbor-differs"),
  };
}

/** Both read the same, or both refuse, exactly where we do not warn that Harbor differs. */
async function expectAgreement(cases, prepare = (dir) => dir, { mayRefuse = false } = {}) {
  const dirs = cases.map((files) => tempFolder(taskFiles(files)));
  dirs.forEach((dir) => prepare(dir));
  const theirs = readWithHarbor(dirs);
  for (const [index, dir] of dirs.entries()) {
    const { read, warned } = await readWithBenchgate(dir);
    if (mayRefuse && read === null) continue;
    const assertion = expect.soft(read, JSON.stringify(cases[index]));
    (warned ? assertion.not : assertion).toEqual(theirs[index]);
  }
}

const each = (prefix, values, suffix = "") => values.map((value) => `${prefix}${value}${suffix}`);
const quoted = (words) => words.map((word) => JSON.stringify(word));

const ENVIRONMENTS = [
  ...each(
    "memory = ",
    quoted(["4G", "4g", " 4 G ", "1.5G", "512m", "2097152K", "4GB", "4 GiB", "1T", "4096", "x"]),
  ),
  ...each("storage = ", ['"10G"', "4096", '"1G"\nstorage_mb = 1024', '"1G"\nstorage_mb = 1']),
  ...each("memory_mb = ", [
    "2048",
    "2048.0",
    "1.5",
    '"2048"',
    '" 2048 "',
    '"2_048"',
    '"2G"',
    '"2,048"',
    '"2e3"',
  ]),
  ...each("cpus = ", ["2", "0.5", '"2"', '"0.5"', '"two"', "nan", "inf"]),
  ...each("allow_internet = ", ["true", "false", '"false"', '"No"', '" no"', "0", "2", '"maybe"']),
  ...each(
    "allow_internet = false\nnetwork_mode = ",
    quoted(["public", "allowlist", "Public", "no_network", "x"]),
  ),
  ...each("os = ", quoted(["LINUX", " linux", "mac"])),
  ...each("env = ", [
    '{ A = "1" }',
    "{ A = 1 }",
    "{ A = true }",
    "{ A = [] }",
    '{\nA = "1" }',
    '{ A = "\\e" }',
  ]),
  ...each(
    'network_mode = "allowlist"\nallowed_hosts = [',
    quoted(
      "A.org. *.a.org a.*.org *.10.0.0.1 10.0.0.1 10.0.0.1/8 10.0.0.0/33 ::1 FE80:0::/10 a.org:80 http://a.org a_b".split(
        " ",
      ),
    ),
    "]",
  ),
  "allowed_hosts = []",
  "allowed_hosts = []\nallow_internet = false",
  'network_mode = "public"\nallowed_hosts = []',
  ...each("allow_internet = false\n", ['[agent]\nnetwork_mode = "public"', "[agent]\nallowed_hosts = []"]),
  ...each('[verifier]\nnetwork_mode = "allowlist"', ["", '\nallowed_hosts = ["A.org"]']),
  "healthcheck = { retries = 1 }",
  ...each('mcp_servers = [{ name = "a"', [
    ', url = "u" }]',
    " }]",
    ', transport = "stdio", command = "c", args = ["x"] }]',
    ', transport = "SSE", url = "u" }]',
    ', url = "u", headers = { X-Api-Key = "abc" } }]',
  ]),
];

const TOMLS = [
  "",
  FULL_TOML,
  FULL_TOML.replaceAll("\n", "\r\n"),
  `\uFEFF${FULL_TOML}`,
  ...each("[environment]\n", ENVIRONMENTS),
  ...each("version = ", ['"1.0"', "1.0", '"1.0"\nschema_version = "1.4"']),
  ...each("[agent]\n", [
    'timeout_sec = "60"',
    'timeout_sec = "1e2"',
    "user = 0",
    'user = "a:b"',
    "timeout = 5",
  ]),
  ...each("[task]\nname = ", quoted(["a/b", "b", "a/.b", "a/b..c"])),
  ...each("artifacts = ", ['["out"]', '["/a/../b"]', '"/a"']),
  ...each(
    'artifacts = [{ source = "/a", destination = ',
    quoted(["b/c", "", "/b", ".", "manifest.json"]),
    " }]",
  ),
];

/** Each kind of value in each kind of key. */
const SLOTS = [
  ...each(
    "environment.",
    "cpus memory memory_mb build_timeout_sec allow_internet network_mode docker_image env.A".split(" "),
    " = @",
  ),
  ...each("", ["source", "agent.user"], " = @"),
  'environment.healthcheck = { command = "a", retries = @ }',
  'environment.mcp_servers = [{ name = "a", url = "u", headers = { X-Note = @ } }]',
];
const VALUES = [
  ..."0 1 512 512.0 0.5 5e2 0x200 1_024 +512 true 2026-01-02".split(" "),
  ...quoted(
    "512|512.0|512.|.5|+512| 512 |0512|5_12|5e2|5_12.0|4G|4 g|4GB|4 GiB|yes| no|Public||${A|${API_KEY:-x}|${A:-b}".split(
      "|",
    ),
  ),
  ...quoted(["\u00a0512", "\ufeff512"]),
];

describeWith([harbor], "beside Harbor's own loader", () => {
  it("reads task.toml alike in old and new spellings, or warns", () =>
    expectAgreement(TOMLS.map((toml) => ({ "task.toml": toml }))));

  it("loads no spelling that Harbor refuses or reads otherwise without a warning", () => {
    const cases = SLOTS.flatMap((slot) => VALUES.map((value) => slot.replace("@", () => value)))
      // Harbor keeps a limit of 0 and an empty name, and then passes over them as we do.
      .filter((toml) => !/(cpus|memory_mb) = 0$|(image|user) = ""$/.test(toml))
      .concat("other = 10:30")
      .map((toml) => ({ "task.toml": toml }));
    return expectAgreement(cases, undefined, { mayRefuse: true });
  });

  it("reads each file alike however it was saved, or warns", () => {
    const texts = {
      "task.toml": 'source = "a"\nmetadata.city = "Zürich"\n',
      "instruction.md": "Café\nb\n",
      "tests/.harborignore": "*.log\n#é\n",
    };
    const cases = Object.entries(texts).flatMap(([file, text]) =>
      [...Object.values(SAVINGS).map((save) => save(text)), Buffer.from(text, "latin1")].map((bytes) => ({
        [file]: bytes,
        "tests/a.log": "",
      })),
    );
    // Harbor turns a lone CR into LF before tomllib, which refuses it, sees the file. We warn of it even so.
    return expectAgreement(
      cases.filter((files) => !files["task.toml"]?.equals(SAVINGS.cr(texts["task.toml"]))),
    );
  });

  it("reads instructions alike, or warns", () => {
    const texts = [
      "<!-- CANARY -->\r\n # canary\r\n\r\n a\r\n",
      "\n\n# canary\na",
      "<!-- canary\n-->\na",
      "\uFEFFa",
    ];
    return expectAgreement(texts.map((text) => ({ "instruction.md": text })));
  });

  it("uploads the same files", () => {
    const line = fc.constantFrom(
      ..."*.log !a.log /a.log d/ !d/ d/* !d/a.log e !e **/e/b.py *.py !*.py link * !*/ d/** !d/** !d/*".split(
        " ",
      ),
    );
    const rules = fc.array(line, { maxLength: 4 }).map((lines) => lines.join("\n"));
    const files = Object.fromEntries(
      ["a.log", "b.py", "d/a.log", "d/b.py", "d/e/b.py"].map((name) => [`tests/${name}`, ""]),
    );
    const cases = fc
      .sample(fc.tuple(rules, rules), { seed: 1, numRuns: 80 })
      .map(([outer, inner]) => ({ ...files, "tests/.harborignore": outer, "tests/d/.harborignore": inner }));
    return expectAgreement(cases, (dir) => symlinkSync("d/a.log", join(dir, "tests/link")));
  });
});
