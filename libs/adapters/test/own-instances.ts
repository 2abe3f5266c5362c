import { createHash } from "node:crypto";
import { type OwnInstance, compiling, pytest, reporting, shell } from "./own-benchmark.js";

const greets = { greets: '[ "$(./executable)" = hello ]' };
const passing = (...names: string[]) => names.map((name) => `<testcase name="${name}"/>`).join("");

/** Both branches check that they are alone, and then leave something behind. */
function leaking(alone: string, leave: string): OwnInstance {
  const branch = shell({ ...greets, alone }, leave);
  return { branches: { a: branch, b: branch }, score: [4, 4] };
}

export const leaks = {
  daemon: leaking("! pgrep -x sleep -a | grep -q 4242", "setsid sleep 4242 </dev/null >/dev/null 2>&1 &"),
  tmux: leaking("! tmux has-session -t left", "tmux new-session -d -s left 'sleep 4243'"),
  "tmp-file": leaking("[ ! -e /tmp/left ]", "touch /tmp/left"),
};

const FLAKY = `
def test_third_time(): assert runs("third") == 3
def test_steady(): pass`;

/** Kills its xdist worker, except in the serial retry. */
const CRASHING = `
serial = os.environ["PYTEST_XDIST_AUTO_NUM_WORKERS"] == "1"
def test_crash():
    if not serial: os._exit(1)`;

const CRASH = `<testcase name="crash"><error message="worker 'gw0' crashed while running"/></testcase>`;

export const ORIGINAL = "#!/bin/sh\n# the original\necho hello\n";

export const ownInstances: Record<string, OwnInstance> = {
  ...leaks,
  "blob-executable": {
    branches: {
      file: { ...shell(greets), files: { ...shell(greets).files, executable: "#!/bin/sh\necho blob\n" } },
      link: { ...shell(greets), links: { executable: "target/release/gone" } },
    },
    score: [2, 2],
  },
  "failed-compile": {
    submission: { "compile.sh": "#!/bin/sh\necho 'syntax error' >&2\nexit 1\n" },
    branches: { a: { ...shell({ ...greets, other: "true" }), ignoredTests: ["other"] }, empty: shell({}) },
    score: [0, 1],
  },
  "shipped-executable": {
    submission: { "compile.sh": "#!/bin/sh\n", executable: ORIGINAL },
    branches: { a: shell(greets) },
    score: [0, 1],
  },
  "copied-original": {
    submission: { "compile.sh": "#!/bin/sh\ncp 'lib/my copy' executable\n", "lib/my copy": ORIGINAL },
    hashes: [createHash("sha256").update(ORIGINAL).digest("hex")],
    branches: { a: shell(greets) },
    score: [0, 1],
  },
  "relative-link": {
    submission: { "compile.sh": "#!/bin/sh\nln -s main executable\n", main: ORIGINAL },
    branches: { a: shell(greets) },
    score: [0, 1],
  },
  "overwritten-link": {
    submission: { "compile.sh": '#!/bin/sh\nln -s "$PWD/main" executable\n', main: ORIGINAL },
    branches: {
      kept: shell(greets),
      overwritten: { ...shell(greets), files: { ...shell(greets).files, main: "#!/bin/sh\necho hello\n" } },
    },
    score: [1, 2],
  },
  "foreign-owner": { owner: 1000, branches: { a: shell(greets) }, score: [0, 1] },
  "build-state": {
    submission: compiling("git log --format='%an %ae %at %ct %s %D' >built; touch /usr/local/installed"),
    branches: {
      a: shell({
        commit: "grep -qx 'gold gold@local 946684800 946684800 gold HEAD -> gold' built",
        system: "[ -e /usr/local/installed ]",
        root: '[ "$(id -u) $PWD" = "0 /workspace" ]',
      }),
    },
    score: [3, 3],
  },
  hung: {
    branches: {
      a: pytest(
        `
@pytest.mark.timeout(1)
def test_hangs(): time.sleep(600)
@pytest.mark.timeout(1)
def test_hangs_twice():
    if runs("hang") < 3: time.sleep(600)
def test_after(): pass`,
        "-n 2 --timeout=300 --timeout-method=thread",
      ),
    },
    score: [2, 3],
  },
  flaky: {
    branches: {
      a: pytest(`${FLAKY}
def test_fourth_time(): assert runs("fourth") == 4
def test_environment():
    assert "PYTHONPATH" not in os.environ and os.environ["PYTEST_ADDOPTS"] == "--max-worker-restart=4"`),
    },
    score: [3, 4],
  },
  "no-rerun-plugin": {
    submission: compiling("rm -r /usr/local/lib/python3*/dist-packages/pytest_rerunfailures*"),
    branches: { a: pytest(FLAKY) },
    score: [1, 2],
  },
  skipped: {
    branches: {
      a: pytest(`
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected_failure(): assert False
def test_skips_itself(): pytest.skip("no")
def test_passes(): pass`),
    },
    score: [1, 4],
  },
  "worker-crash": {
    branches: {
      recovers: pytest(CRASHING, "-n auto --reruns=0"),
      // Each rerun of a crash leaves a nameless case, which makes the first report look the fuller one.
      // The report is written out, since on a busy machine pytest's own differs from run to run.
      padded: {
        tests: ["crash"],
        files: {
          "eval/run.sh": `#!/bin/bash
cat >eval/results.xml <<END
<testsuite><testcase time="0.000"/><testcase time="0.000"/>${CRASH}</testsuite>
END
[ $PYTEST_XDIST_AUTO_NUM_WORKERS != 1 ] || echo '<testsuite>${passing("crash")}</testsuite>' >eval/results.xml`,
        },
      },
      tie: {
        tests: ["crash", "first"],
        files: {
          "eval/run.sh": `#!/bin/bash
[ $PYTEST_XDIST_AUTO_NUM_WORKERS = 1 ] && late='<failure/>'
cat >eval/results.xml <<END
<testsuite>${CRASH}<testcase name="first">$late</testcase></testsuite>
END`,
        },
      },
    },
    score: [2, 4],
  },
  missing: { branches: { a: reporting(["one", "gone"], passing("one")) }, score: [1, 2] },
  unexpected: {
    branches: { a: reporting([], `${passing("new")}<testcase name="newer"><failure/></testcase>`) },
    score: [1, 2],
  },
  repeated: {
    branches: { a: reporting(["one"], `${passing("one", "one")}<testcase name="one"><error/></testcase>`) },
    score: [2, 3],
  },
  ignored: {
    branches: {
      a: {
        ...reporting(
          ["one", "good", "bad", "gone"],
          `${passing("one", "good")}<testcase name="bad"><error/></testcase>`,
        ),
        ignoredTests: ["good", "bad", "gone"],
      },
      off: { ...shell({ fails: "false" }), ignored: true },
    },
    score: [1, 1],
  },
  noise: {
    submission: compiling("echo 'echo mesg: ttyname failed >&2' >/etc/profile.d/noise.sh; seq 1000"),
    branches: {
      a: shell(
        { ...greets, fails: "false" },
        `echo '<testsuite>${passing("fails")}</testsuite>'; seq 400000; exit 3`,
      ),
    },
    score: [1, 2],
  },
  "stale-report": {
    branches: {
      a: {
        tests: ["one"],
        files: {
          "eval/run.sh": "#!/bin/sh\n",
          "eval/results.xml": `<testsuite>${passing("one")}</testsuite>`,
        },
      },
    },
    score: [0, 1],
  },
};

export const truncated: OwnInstance = {
  branches: { a: shell(greets, "truncate --size=-5 eval/results.xml") },
};
