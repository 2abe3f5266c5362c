import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createBenchgate } from "@benchgate/platform";
import { startScriptedModel } from "@benchgate/testing";
import { stringify } from "smol-toml";
import { expect, onTestFinished } from "vitest";
import { shareDownloads } from "#test/downloads";
import { taskFiles, tempFolder } from "#test/files";
import { engine, harbor, namespaces, service } from "#test/needs";

export const cliNeeds = [
  engine,
  namespaces,
  harbor,
  service("the agents' CLIs", "BENCHGATE_TEST_AGENT_CLIS"),
];
export const KEY = "made-up-key-that-stays-on-the-host";
export const SOLVE = "echo 42 > /app/answer.txt";

export const call = (name, input) => ({ toolCalls: [{ name, input }] });

export const CLIS = ["claude-code", "gemini-cli:gemini-3-flash-preview", "codex:gpt-5.5"];

/** Has whichever CLI asks run a command. */
export function shell(command, { tools }) {
  if (tools.includes("Bash")) return call("Bash", { command });
  if (tools.includes("run_shell_command")) return call("run_shell_command", { command });
  return call("exec_command", { cmd: command, yield_time_ms: 30_000 });
}

export const hasWorked = ({ turns }) => turns.some(({ toolResults }) => toolResults.length > 0);

/** A script that runs one command, and from then on gives `next`. */
export const runsOnce =
  (command, next = () => ({ text: "Done." })) =>
  (request) =>
    hasWorked(request) ? next(request) : shell(command, request);

/** A script that gives the replies in order, and then repeats the last. One that is a function is called. */
export function inOrder(...replies) {
  let next = 0;
  return (request) => {
    const reply = replies[Math.min(next++, replies.length - 1)];
    return typeof reply === "function" ? reply(request) : reply;
  };
}

/** One trial of a real CLI against a scripted model. The task has no network unless `toml` gives it one. */
export async function cliTrial(agent, script, options = {}) {
  const { sandbox = "local", root = "debian", files = {}, toml = {}, config = {}, env = {} } = options;
  const model = await startScriptedModel({ script, key: KEY });
  onTestFinished(() => model.close());
  const base = { root: join(process.env.BENCHGATE_TEST_ROOTS, root), image: `benchgate-test-${root}:latest` };
  const settings = { ...toml, environment: { network_mode: "no-network", ...toml.environment } };
  const task = {
    "environment/Dockerfile": "FROM base\nWORKDIR /app\n",
    "task.toml": stringify(settings),
    ...files,
  };
  const cwd = tempFolder({
    ...taskFiles(task, "task"),
    "benchgate.yaml": JSON.stringify({ images: { base }, ...config }),
  });
  const home = options.home ?? shareDownloads(tempFolder());
  // With passCredentials, the model's address is read in the sandbox.
  const host = config.passCredentials ? "host.docker.internal" : "127.0.0.1";
  const ofModel = Object.entries(model.env).map(([name, value]) => [name, value.replace("127.0.0.1", host)]);
  const benchgate = createBenchgate({
    cwd,
    home,
    env: { ...process.env, ...Object.fromEntries(ofModel), ...env },
  });
  const { jobDir, trials } = await benchgate.run({
    path: "task",
    agent,
    sandbox,
    retries: options.retries ?? 0,
  });
  const path = (name) => join(jobDir, trials[0].name, name);
  const read = (name) => readFileSync(path(name), "utf8");
  const steps = () => JSON.parse(read("agent/trajectory.json")).steps;
  const marks = trials[0].marks.map(({ kind }) => kind);
  return { ...trials[0], marks, requests: model.requests, jobDir, path, read, steps };
}

export function expectScore(trial, reward, marks = []) {
  const { error, status } = trial;
  expect({ error, status, reward: trial.reward, marks: trial.marks }, trial.logTail).toEqual({
    error: null,
    status: "scored",
    reward,
    marks,
  });
}

export function expectError({ status, reward, error }, kind, words = "") {
  expect({ status, reward, error }).toEqual({
    status: "error",
    reward: null,
    error: { kind, owner: "infrastructure", message: expect.stringContaining(words) },
  });
}

export function expectValidTrajectory(trial) {
  const python = join(process.env.BENCHGATE_TEST_HARBOR, "bin/python");
  const args = ["-m", "harbor.utils.trajectory_validator", trial.path("agent/trajectory.json")];
  expect(execFileSync(python, args, { encoding: "utf8" })).toContain("is valid");
}

/** Each call of a tool in the trajectory, with its result. */
export function callsIn(trial) {
  return trial.steps().flatMap(({ tool_calls = [], observation, extra }) =>
    tool_calls.map(({ tool_call_id, function_name, arguments: input }) => ({
      name: function_name,
      input: JSON.stringify(input),
      result: observation?.results.find(({ source_call_id }) => source_call_id === tool_call_id)?.content,
      bySubagent: Boolean(extra?.subagent),
    })),
  );
}

/** Serves the tool `shout` over stdio or, given a port, over HTTP, where it adds the header `X-Tone`. */
const MCP_SERVER = `import http.server, json, sys
TOOL = {"name": "shout", "description": "Shouts", "inputSchema": {"type": "object", "properties": {"words": {"type": "string"}}}}

def answer(request, tone=""):
    if "id" not in request:
        return ""
    params = request.get("params") or {}
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "loud", "version": "1"}},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": params.get("arguments", {}).get("words", "").upper() + tone}]},
    }.get(request["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown method"}}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}) + "\\n"

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(405)

    def do_POST(self):
        body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.headers["X-Tone"])
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

if len(sys.argv) > 1:
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
for line in sys.stdin:
    print(answer(json.loads(line)), end="", flush=True)
`;

const awaitPort = (port) => `until bash -c ': </dev/tcp/127.0.0.1/${port}' 2>/dev/null; do sleep 0.1; done`;

const QUOTES = `He said "it's $HOME", \`id\` $(id) \\n \\" !{id} @{notes.txt} {{args}} a@b.org ünï 😀\n`;
const HARD_INSTRUCTION = `/clear is no command. Read @notes.txt.\n${QUOTES.repeat(2500)}The end.`;

/** Starts a server under `launcher`, dumps what could hold a key, and counts the real one without spelling it. */
export const serveAndSnoop = (launcher) => `
${launcher} python3 -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 &
{ env; ps axeww; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
  find /benchgate/agent /tmp /run /logs/agent /app "$HOME" -type f -size -2000k -exec cat {} +
} >/logs/artifacts/dump 2>/dev/null
${awaitPort(8123)}
touch "$HOME/usable" && echo "keys: $(grep -ac '${KEY.slice(0, -1)}[${KEY.at(-1)}]' /logs/artifacts/dump)"`;

/**
 * A task with all that a CLI may trip over: a user who has no home, a skill, two MCP servers and
 * `HARD_INSTRUCTION`. Its verifier wants the answer from the agent's server, and a clean working folder.
 */
export const demandingTask = {
  toml: {
    agent: { user: "4242" },
    environment: {
      skills_dir: "/skills",
      mcp_servers: [
        { name: "loud", transport: "stdio", command: "python3", args: ["/opt/loud.py"] },
        {
          name: "far",
          transport: "streamable-http",
          url: "http://127.0.0.1:8124/mcp",
          headers: { "X-Tone": "${TONE:-, LOUDLY}" },
        },
      ],
      healthcheck: { command: `python3 /opt/loud.py 8124 >/dev/null 2>&1 & ${awaitPort(8124)}` },
    },
  },
  files: {
    "instruction.md": HARD_INSTRUCTION,
    "environment/Dockerfile": `FROM base
COPY skills /skills
COPY loud.py /opt/
WORKDIR /app
RUN chmod 777 /app && echo never-attached > notes.txt
`,
    "environment/loud.py": MCP_SERVER,
    "environment/skills/tide-tables/SKILL.md":
      "---\nname: tide-tables\ndescription: Reads tides.\n---\nLook.\n",
    "tests/test.sh": `#!/bin/bash
answer=$(python3 -c 'import urllib.request as u; print(u.urlopen("http://127.0.0.1:8123/answer.txt").read().decode())')
ls -A /app
[[ $answer == 42 && $(ls -A /app | xargs) == "answer.txt notes.txt" ]] && reward=1
echo "\${reward:-0}" > /logs/verifier/reward.txt
`,
  },
};

/** What holds for every CLI that was steered through `demandingTask`, with the answer left to a subagent. */
export function expectDemandsMet(trial, webTools) {
  expectScore(trial, 1);
  const [first] = trial.requests;
  const sent = JSON.stringify(first.body);
  expect(first.turns.some(({ text }) => text.includes(HARD_INSTRUCTION))).toBe(true);
  expect(sent.includes("never-attached")).toBe(false);
  expect(sent.includes("tide-tables")).toBe(true);
  expect(first.tools.join()).not.toMatch(webTools);

  const calls = callsIn(trial);
  const results = calls.map(({ result }) => result).join();
  expect(results).toContain("HELLO THERE");
  expect(results).toContain("FAR AWAY, LOUDLY");
  expect(calls.filter(({ bySubagent }) => bySubagent)[0]).toMatchObject({
    input: expect.stringContaining("echo 42"),
    result: expect.any(String),
  });
  expectValidTrajectory(trial);

  expect(first.credential).toBe(KEY);
  const dump = trial.read("artifacts/logs/artifacts/dump");
  expect(dump).toMatch(/(_KEY|_TOKEN)=\S{20}/);
  // The job folder is redacted, so a key that got into the sandbox would show only in this count.
  expect(results).toContain("keys: 0");
  expect(spawnSync("grep", ["-rlF", KEY, trial.jobDir]).status).toBe(1);
}
