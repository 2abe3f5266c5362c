import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { PassThrough } from "node:stream";
import { sha256 } from "@benchgate/task";
import { assertExplained, linesOf, shell } from "./assertions.js";
import { WORK, defineCase, hasOtherUser } from "./case.js";

export const execCases = [
  defineCase("exec: a failing, killed or missing command is an ordinary result", async (fixture) => {
    const sandbox = await fixture.start();
    assert.deepEqual(await shell(sandbox, "echo out; echo err >&2; : >plain; exit 3"), {
      exitCode: 3,
      stdout: "out\n",
      stderr: "err\n",
      truncated: false,
      timedOut: false,
      outOfMemory: false,
    });
    const results = await Promise.all([
      shell(sandbox, "kill -9 $$", { timeoutSec: 600 }),
      shell(sandbox, "exit 124", { timeoutSec: 600 }),
      sandbox.exec({ command: ["no-such-program"] }),
      sandbox.exec({ command: [`${WORK}/plain`] }),
    ]);
    assert.deepEqual(
      results.map(({ exitCode, timedOut, outOfMemory }) => [exitCode, timedOut, outOfMemory]),
      [137, 124, 127, 126].map((exitCode) => [exitCode, false, false]),
    );
  }),

  defineCase("exec: arguments, variables and the folder arrive as given", async (fixture) => {
    const odd = `a  'b' "$HOME" \`id\` * \\ é\n-n`;
    const sandbox = await fixture.start({ env: { KEPT: odd, BOTH: "spec" }, workdir: `${WORK}/new é` });
    assert.equal(sandbox.workdir, `${WORK}/new é`);
    const printed = await sandbox.exec({ command: ["printf", "[%s]", odd, "", "--"] });
    assert.equal(printed.stdout, `[${odd}][][--]`);

    const script = `printf '%s|' "$KEPT" "$BOTH" "\${EMPTY-unset}" "$(pwd)"`;
    const changed = await shell(sandbox, script, { env: { BOTH: "x=y", EMPTY: "" }, cwd: WORK });
    assert.equal(changed.stdout, `${odd}|x=y||${WORK}|`);
    assert.equal((await shell(sandbox, script)).stdout, `${odd}|spec|unset|${WORK}/new é|`);
  }),

  defineCase("exec: all output arrives, however large, late or split", async (fixture) => {
    const sandbox = await fixture.start();
    const late = `printf '\\342\\202'; sleep 0.2; printf '\\254'; echo late >&2; exec >&- 2>&-; sleep 0.2; exit 5`;
    const { stdout, stderr, exitCode } = await shell(sandbox, late);
    assert.deepEqual([stdout, stderr, exitCode], ["€", "late\n", 5]);

    const streamed = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
    const large = await shell(sandbox, "head -c 3000000 /dev/urandom | tee noise >&2; seq 300000", {
      onOutput: (chunk, stream) => streamed[stream].push(chunk),
    });
    const numbers = Array.from({ length: 300_000 }, (_, index) => `${index + 1}\n`).join("");
    assert.ok(Buffer.concat(streamed.stdout).toString() === numbers, "onOutput gets all of stdout");
    assert.ok(large.stdout === numbers.slice(-1024 * 1024), "the result keeps the last MiB");
    assert.equal(large.truncated, true);

    const capped = await shell(sandbox, "sha256sum <noise | head -c 64; seq 99 >&2", { maxOutputBytes: 64 });
    assert.equal(capped.stdout, sha256(Buffer.concat(streamed.stderr)));
    assert.deepEqual([capped.stderr.length, capped.stderr.slice(-3), capped.truncated], [64, "99\n", true]);
  }),

  defineCase("exec: stdin arrives whole, and ends", async (fixture) => {
    const sandbox = await fixture.start();
    assert.deepEqual(await linesOf(sandbox, "cat"), []);
    assert.deepEqual(await linesOf(sandbox, "cat", { stdin: "é\nb" }), ["é", "b"]);
    const stdin = randomBytes(3_000_000);
    assert.deepEqual(await linesOf(sandbox, "sha256sum", { stdin }), [`${sha256(stdin)}  -`]);
    assert.deepEqual(await linesOf(sandbox, "echo unread", { stdin }), ["unread"]);

    const answers = new PassThrough();
    const onOutput = (): void => {
      if (!answers.writableEnded) answers.end("answer\n");
    };
    const talk = await linesOf(sandbox, "echo question; cat", { stdin: answers, onOutput });
    assert.deepEqual(talk, ["question", "answer"]);
  }),

  defineCase(
    "exec: a command runs as the user it names, who can write to the spec's folders",
    async (fixture) => {
      const user = fixture.subject.otherUser;
      const sandbox = await fixture.start({ folders: [`${WORK}/logs/a b`] });
      const [self, uid = "", gid = ""] = await linesOf(sandbox, `id -u; id -u ${user}; id -g ${user}`);
      assert.equal(self, "0");
      const script = `id -u; id -g; touch "logs/a b/$$"; touch /etc/passwd 2>/dev/null || echo denied`;
      const users = [user, uid, `${user}:0`, "4321:4322"];
      assert.deepEqual(await Promise.all(users.map((user) => linesOf(sandbox, script, { user }))), [
        [uid, gid, "denied"],
        [uid, gid, "denied"],
        [uid, "0", "denied"],
        ["4321", "4322", "denied"],
      ]);
    },
    hasOtherUser,
  ),

  defineCase("exec: an unknown user is refused by name", async (fixture) => {
    const attempt = shell(await fixture.start(), "id", { user: "no-such-user" });
    await assertExplained(attempt, { message: /no-such-user/ });
  }),
];
