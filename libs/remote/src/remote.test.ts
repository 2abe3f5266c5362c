import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import { RemoteGate } from "./client/remote-gate.js";
import { sshFromFlags } from "./flags.js";
import { completeEnvironment, parseEnvironment } from "./server/environment.js";

describe("a result from the server", () => {
  const headSha = "a".repeat(40);

  function gateAndResult(options = {}) {
    const gate = new RemoteGate({ pr: 7, ...options });
    gate.progress.add({
      type: "gate-started",
      runId: randomUUID(),
      headSha,
      baseSha: "b".repeat(40),
      taskPaths: [],
    });
    return { gate, result: { ...gate.progress.endedBy(null), verdict: "pass" } };
  }

  it("is shown only if its run, pull request and commit are this gate's", () => {
    const { gate, result } = gateAndResult({ sha: "AAAAAAA" });
    expect(gate.accept(gate.id, result)).toBe(result);
    for (const change of [{ runId: randomUUID() }, { pr: 6 }, { headSha: "c".repeat(40) }])
      expect(() => gate.accept(gate.id, { ...result, ...change })).toThrow("not this gate's");
    expect(() => gate.accept(randomUUID(), result)).toThrow("not this gate's");
  });

  it("is refused if it is of another commit than the pinned one, or passes without having started", () => {
    const { gate, result } = gateAndResult({ sha: "c".repeat(40) });
    expect(() => gate.accept(gate.id, result)).toThrow("not this gate's");
    const silent = new RemoteGate({ pr: 7 });
    expect(() => silent.accept(silent.id, result)).toThrow("not this gate's");
  });
});

describe("the server's environment", () => {
  it("reads quotes, export, comments and CRLF, and expands nothing", () => {
    const text = `# OLD=1\r\nexport A="one # two" # note\r\n B='$HOME'\nC=x=y # note\nnot a variable\n`;
    expect(parseEnvironment(text)).toEqual({ A: "one # two", B: "$HOME", C: "x=y" });
  });

  it("prefers the login's variables unless they are empty, and searches both PATHs first", () => {
    const login = { HOME: "/h", PATH: "/bin:.", A: "login", B: "" };
    const env = completeEnvironment(login, { PATH: "/opt/x", A: "file", B: "file" });
    expect(env).toMatchObject({ A: "login", B: "file" });
    expect(env.PATH).toMatch(/^\/bin:\/opt\/x:\/h\/\.local\/bin:/);
  });
});

describe("the DEPLOY variables", () => {
  const env = { DEPLOY_HOST: "host", DEPLOY_USER: "deploy", DEPLOY_REPO_PATH: "/srv/bench", DEPLOY_PORT: "" };

  it("fill in what --ssh leaves out, and never move a gate without it to a server", async () => {
    expect(await sshFromFlags({ ssh: "other" }, env)).toEqual({
      repo: "/srv/bench",
      ssh: { host: "other", user: "deploy" },
    });
    expect(await sshFromFlags({}, env)).toEqual({});
  });

  it("do not turn an empty --ssh, or an SSH flag alone, into a gate that runs here", async () => {
    expect((await sshFromFlags({ ssh: "" }, env)).ssh).toMatchObject({ host: "" });
    await expect(sshFromFlags({ sshPort: 22 }, env)).rejects.toThrow("need --ssh");
  });
});
