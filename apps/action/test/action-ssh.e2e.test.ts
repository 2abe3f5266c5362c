import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startScriptedModel } from "@benchgate/testing";
import { downloads, shareDownloads } from "#test/downloads";
import { taskFiles } from "#test/files";
import { startGitHub } from "#test/github";
import { runAction } from "#test/github-runner";
import { describeWith, engine, githubDescription } from "#test/needs";
import { sshdNeeds, startSshd } from "#test/sshd";

const { BENCHGATE_TEST_IMAGE: image, BENCHGATE_TEST_ROOTS: roots } = process.env;

const inputsFor = ({ host, user, port, key, knownHosts }, path) => ({
  "ssh-host": host,
  "ssh-user": user,
  "ssh-port": String(port),
  "ssh-key": key,
  "known-hosts": knownHosts,
  "repo-path": path,
});

/** Only Opus solves the task. */
function script({ api, model, turns, tools }) {
  if (api === "gemini") return { text: '```python\nopen("/app/answer.txt", "w").write("41")\n```' };
  const solves = model.includes("opus") && tools.includes("Bash") && turns.length === 1;
  return solves
    ? { toolCalls: [{ name: "Bash", input: { command: "echo 42 > /app/answer.txt" } }] }
    : { text: "Done." };
}

describeWith([...sshdNeeds, engine, downloads, githubDescription], "the Action with a deploy server", () => {
  async function setUp(environment = "") {
    const server = await startSshd({ environment });
    onTestFinished(() => server.stop());
    shareDownloads(join(server.home, ".cache/benchgate"));
    const hub = await startGitHub({
      "benchgate.yaml": `images: { "${image}": { root: "${roots}/debian" } }`,
    });
    const clone = hub.upstream.fork().clone();
    const sha = hub.push(1, taskFiles({}, "tasks/t"), { fork: true });
    return { server, hub, sha, clone, event: hub.comment(1, "/test-deploy") };
  }

  it("goes from the comment, through SSH and all six stages, to the final comment and reaction", async () => {
    const model = await startScriptedModel({ script });
    onTestFinished(() => model.close());
    const variables = Object.entries(model.env).map(([name, value]) => `${name}="${value}"\n`);
    const { server, hub, sha, clone, event } = await setUp(variables.join(""));
    const before = clone.fingerprint();
    const { code, log, result, outputs } = await runAction(hub, event, inputsFor(server.ssh, clone.path));

    expect(code, log).toBe(0);
    expect(result.tasks[0].trials.map(({ agent, model, reward }) => [agent, model, reward])).toEqual([
      ["oracle", null, 1],
      ["nop", null, 0],
      ["finance-zero", "gemini-3-flash-preview", 0],
      ["claude-code", "claude-opus-4-6", 1],
      ["claude-code", "claude-haiku-4-5-20251001", 0],
    ]);
    expect(Number(outputs.cost)).toBeGreaterThan(0);
    expect(existsSync(join(outputs["run-dir"], "job", result.tasks[0].trials[3].name))).toBe(true);

    const [{ body, versions }, ...others] = hub.ours();
    expect([others, versions[0]]).toEqual([[], expect.stringContaining("⏳ running")]);
    expect(body).toMatch(new RegExp(`✅ pass[^]*\`tasks/t\`(.*\\$\\d.*?\\|){3}[^]*${sha}`));
    expect(hub.reactions(event)).toEqual(["eyes", "rocket"]);
    expect(hub.checks).toMatchObject([{ head_sha: sha, conclusion: "success" }]);
    expect(clone.fingerprint()).toEqual(before);
  }, 240_000);

  it("gives one error and a final comment for a server that accepts and then stalls, without naming the host", async () => {
    const { server, hub, clone, event } = await setUp();
    const stalling = createServer((socket) => socket.on("error", () => undefined).resume());
    await once(stalling.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void stalling.close());
    const inputs = inputsFor({ ...server.ssh, port: stalling.address().port }, clone.path);
    const { code, log } = await runAction(hub, event, { ...inputs, "ssh-timeout": "1" });

    expect([code, log.match(/^::error::/gm).length]).toEqual([3, 1]);
    expect(hub.ours()).toMatchObject([
      { body: expect.stringMatching(/⚠️ error[^]*DEPLOY_USER@DEPLOY_HOST.* has not answered/) },
    ]);
    expect(hub.reactions(event)).toEqual(["eyes", "-1"]);
  });
});
