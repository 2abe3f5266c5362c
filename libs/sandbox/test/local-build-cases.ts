import assert from "node:assert/strict";
import { chmod, symlink } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { assertExplained, linesOf } from "../../testing/src/sandbox/assertions.js";
import { defineCase, type Fixture, hasOtherUser } from "../../testing/src/sandbox/case.js";
import { encodeHeader } from "../src/shared/tar.js";
import { isRoot } from "./local-subject.js";

type Files = Record<string, string | Uint8Array>;

async function sourceOf(fixture: Fixture, Dockerfile: string, files: Files = {}) {
  const context = await fixture.folder({ Dockerfile: Dockerfile.replace(/^ +/gm, ""), ...files });
  const parents = { base: await fixture.image() };
  return { kind: "dockerfile", context, dockerfile: join(context, "Dockerfile"), parents } as const;
}

const build = async (...args: Parameters<typeof sourceOf>) => args[0].image(await sourceOf(...args));

async function outputOf(fixture: Fixture, script: string, Dockerfile: string, files?: Files) {
  return linesOf(
    await fixture.start({ image: await build(fixture, Dockerfile, files), workdir: null }),
    script,
  );
}

function tar() {
  const archive = pack();
  archive.entry({ name: "in/tool", mode: 0o755 }, "tool\n");
  archive.entry({ name: "in/soft", type: "symlink", linkname: "tool" });
  archive.entry({ name: "in/hard", type: "link", linkname: "in/tool" });
  archive.entry({ name: "../up" }, "up\n");
  archive.finalize();
  return buffer(Readable.from(archive));
}

export const buildCases = [
  defineCase("Dockerfile: variables follow Docker's rules", async (fixture) => {
    const Dockerfile = String.raw`ARG BASE=base HIDDEN=1 SHOWN=2
      FROM $BASE
      ARG SHOWN
      ARG BOTH=arg
      ENV BOTH=env A=1
      ENV A=2 B=$A C='$A' D=\$A E="x \"${"${NONE:-y z}"}\"" \
        # a comment
        F=a\ b${"${A:+!}"}
      ENV OLD style of $A
      ENV PATH=/new:$PATH
      RUN echo "$HIDDEN,$SHOWN,$BOTH" '<<NOT' >/ran`;
    const script = `cat /ran; printf '%s\\n' "$B" "$C" "$D" "$E" "$F" "$OLD" "$SHOWN" "\${PATH%%/sbin*}"`;
    assert.deepEqual(await outputOf(fixture, script, Dockerfile), [
      ...[",2,env <<NOT", "1", "$A", "$A", 'x "y z"', "a b!", "style of 2", "", "/new:/usr/local"],
    ]);
  }),

  defineCase("Dockerfile: COPY's destinations follow Docker's rules", async (fixture) => {
    const Dockerfile = `FROM base
      WORKDIR /w
      WORKDIR sub
      COPY a.txt renamed
      COPY a.txt .
      COPY *.txt many/
      COPY dir content
      COPY b.txt content
      COPY ["c (1).md", "../sub/with space/"]
      COPY c*(1).* none*.x wild/
      RUN ln -s /w/sub/many link
      COPY dir/ link`;
    const files = { "a.txt": "", "b.txt": "", "c (1).md": "", "dir/deep/d": "" };
    assert.deepEqual(await outputOf(fixture, "pwd; find . -type f | LC_ALL=C sort", Dockerfile, files), [
      ...["/w/sub", "./a.txt", "./content/b.txt", "./content/deep/d", "./many/a.txt", "./many/b.txt"],
      ...["./many/deep/d", "./renamed", "./wild/c (1).md", "./with space/c (1).md"],
    ]);
  }),

  defineCase(
    "Dockerfile: COPY keeps modes and inner links, and follows none out of the context",
    async (fixture) => {
      const outside = join(await fixture.folder({ secret: "secret" }), "secret");
      const Dockerfile = "FROM base\nCOPY dir /c\nCOPY alias /c/\nCOPY --chmod=600 dir/run /c/private";
      const source = await sourceOf(fixture, Dockerfile, { "dir/run": "" });
      await chmod(join(source.context, "dir/run"), 0o751);
      await symlink(outside, join(source.context, "dir/out"));
      await symlink("/dir/run", join(source.context, "alias"));
      const sandbox = await fixture.start({ image: await fixture.image(source) });
      const script = "cd /c; stat -c %a run alias private; readlink out";
      assert.deepEqual(await linesOf(sandbox, script), ["751", "751", "600", outside]);

      const escaping = await sourceOf(fixture, "FROM base\nCOPY out /out");
      await symlink(outside, join(escaping.context, "out"));
      await assertExplained(fixture.image(escaping), { owner: "task", message: /line 2.*link to nothing/ });
    },
  ),

  defineCase("Dockerfile: ADD unpacks what is a tar, whatever its name", async (fixture) => {
    const files = { plain: await tar(), "a.tgz": gzipSync(await tar()), "not.tar.gz": gzipSync("text") };
    const Dockerfile = "FROM base\nWORKDIR /w\nADD plain p\nADD a.tgz not.tar.gz z/\nCOPY a.tgz .";
    const script = "ls -A . z | xargs; cat p/in/soft z/in/hard z/up; stat -c %a p/in/tool";
    assert.deepEqual(await outputOf(fixture, script, Dockerfile, files), [
      ...[".: a.tgz p z z: in not.tar.gz up", "tool", "tool", "up", "755"],
    ]);
  }),

  defineCase(
    "Dockerfile: ADD keeps a name's bytes, and needs only an archive's entries to be whole",
    async (fixture) => {
      const header = {
        type: "file",
        name: "a\udcff",
        mode: 0o644,
        uid: 0,
        gid: 0,
        mtime: 5,
        size: 1,
        linkTarget: "",
      } as const;
      const unclosed = Buffer.concat([encodeHeader(header), Buffer.alloc(512, "x")]);
      const Dockerfile = "FROM base\nADD archive /w/";
      const script = `stat -c '%s %Y' "/w/a$(printf '\\377')"`;
      assert.deepEqual(await outputOf(fixture, script, Dockerfile, { archive: unclosed }), ["1 5"]);
      const cut = build(fixture, Dockerfile, { archive: unclosed.subarray(0, 512) });
      await assertExplained(cut, { owner: "task", message: /line 2.*ends early/ });
    },
  ),

  defineCase("Dockerfile: stages, heredocs, SHELL and the exec form", async (fixture) => {
    const Dockerfile = `FROM base AS unused
      RUN exit 1
      FROM base AS Maker
      ARG WORD=made
      COPY <<EOF <<"RAW" /out/
      "$WORD" \\$WORD
      EOF
      FROM $WORD
      RAW
      RUN <<EOF
      #!/bin/sh
      echo script >/out/script
      EOF
      FROM maker AS more
      RUN cat >/out/cat <<-A && echo $WORD >>/out/cat
      \ttabbed
      \tA
      FROM base
      COPY --from=more /out /w
      WORKDIR /w
      RUN ["touch", "$WORD"]
      SHELL ["env", "VIA=shell", "sh", "-c"]
      RUN <<EOF
      echo $VIA >via
      EOF
      CMD ["false"]
      EXPOSE 80`;
    assert.deepEqual(
      await outputOf(fixture, "cat EOF RAW script cat via; ls ./\\$* /out 2>&- || :", Dockerfile),
      [...['"made" $WORD', "FROM $WORD", "script", "tabbed", "made", "shell", "./$WORD"]],
    );
  }),

  defineCase("Dockerfile: a step's processes end with it", async (fixture) => {
    const Dockerfile = `FROM base
      RUN sleep 900 & echo $! >/pid
      RUN for try in $(seq 1000); do [ -e /proc/$(cat /pid) ] || exit 0; sleep 0.01; done; exit 1`;
    await assert.doesNotReject(build(fixture, Dockerfile));
  }),

  defineCase(
    "Dockerfile: --chown and USER set owners",
    async (fixture) => {
      const Dockerfile =
        "FROM base\nCOPY --chown=5:6 dir /new/dir\nCOPY --chown=7 dir/f /f\nUSER 8:9\nWORKDIR /w";
      const script = "stat -c %u:%g /new/dir /new/dir/f /f /w";
      assert.deepEqual(await outputOf(fixture, script, Dockerfile, { "dir/f": "" }), [
        "5:6",
        "5:6",
        "7:7",
        "8:9",
      ]);
    },
    hasOtherUser,
  ),

  defineCase("Dockerfile: what it cannot do is refused by name and line", async (fixture) => {
    const refused = {
      "ADD https://example.invalid/a /a": "URL https://example.invalid/a",
      "RUN --mount=type=cache,target=/c true": "RUN --mount is",
      "COPY --parents a /a": "COPY --parents is",
      "COPY --from=tools:1 /a /a": "--from=tools:1 is",
      "ONBUILD RUN true": "ONBUILD is",
      "ENV A=${PATH#x}": "PATH#…",
      ...(isRoot() ? {} : { "COPY --chown=7 a /a": 'user "7"' }),
    };
    for (const [step, name] of Object.entries(refused)) {
      const expected = { kind: "unsupported", owner: "task", message: new RegExp(`line 2 .*${name}`) };
      await assert.rejects(build(fixture, `FROM base\n${step}`, { a: "" }), expected);
    }
  }),

  defineCase("Dockerfile: a mistake fails the build at its line", async (fixture) => {
    const files = { a: "", b: "", hidden: "", ".dockerignore": "hidden" };
    for (const step of ["COPY missing /a", "COPY hidden /a", "COPY a b /one", 'ENV A="open', "FORM x"]) {
      const expected = { kind: "build-failed", owner: "task", message: /line 2 /i };
      await assert.rejects(build(fixture, `FROM base\n${step}`, files), expected);
    }
  }),

  defineCase("Dockerfile: an unmapped FROM is warned of, also in images built on it", async (fixture) => {
    const parent = await build(fixture, "FROM python:3.11-slim\nRUN echo >/usr/local/bin/added");
    const source = await sourceOf(fixture, "FROM base");
    const image = await fixture.image({ ...source, parents: { base: parent } });
    assert.deepEqual(
      image.warnings.map(({ kind }) => kind),
      ["host-stands-in"],
    );
    assert.match(image.warnings[0]!.message, /python:3.11-slim/);
  }),

  defineCase("Dockerfile: asked for at the same time, it is built once", async (fixture) => {
    const source = await sourceOf(fixture, `FROM base\nRUN echo ${fixture.runId} ran $((6 * 7))`);
    let log = "";
    const request = { source, runId: fixture.runId, network: false, signal: new AbortController().signal };
    const { provider, laterProvider } = fixture.subject;
    const images = await Promise.all(
      [provider, provider, laterProvider!].map((each) =>
        each.image({ ...request, onLog: (text) => (log += text) }),
      ),
    );
    assert.deepEqual([new Set(images.map(({ id }) => id)).size, log.match(/ran 42/g)?.length], [1, 1]);
  }),
];
