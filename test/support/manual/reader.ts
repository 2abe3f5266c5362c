// A reader of the manual, at a shell in a benchmark's repository. Fixtures are made when a sample names them.
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { startScriptedModel } from "@benchgate/testing";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { docker, FIXTURE, programbench } from "../../../libs/adapters/test/own-benchmark.js";
import { shipped } from "../../../libs/adapters/test/programbench-support.js";
import { startS3, startTemporal } from "../../../libs/fleet/test/servers.mjs";
import { built, projectRoot } from "../cli.js";
import { DAYTONA_KEY, rootFolder, startDaytona } from "../daytona/index.js";
import { downloads } from "../downloads.js";
import { taskFiles, tempFolder, writeFiles } from "../files.js";
import { makeUpstream } from "../git.js";
import { engine, service } from "../needs.js";
import { sshdNeeds, startSshd } from "../sshd.js";
import { offlineMachine, offlineNeeds } from "./offline.js";

export const readerNeeds = [
  ...new Set([...offlineNeeds, ...sshdNeeds, engine, downloads, programbench]),
  service("the agents' CLIs", "BENCHGATE_TEST_AGENT_CLIS"),
  service("human-eval", "BENCHGATE_TEST_HUMAN_EVAL"),
  service("Temporal's development server and SeaweedFS", "BENCHGATE_TEST_FLEET"),
];

/** What the manual's `…` stands for. Every stand-in takes it. */
const KEY = DAYTONA_KEY;
/** On loopback, since the engine is outside the reader's machine. */
const IMAGE_ORG = `127.0.0.1:1/manual-${process.pid}`;
const imageOf = (id: string) => `${IMAGE_ORG}/${id.replace("__", "_1776_")}:task_cleanroom_v6`;
const provided = (name: string, ...parts: string[]) => join(process.env[`BENCHGATE_TEST_${name}`]!, ...parts);
const portOf = (url: string) => Number(new URL(url).port);
const task = (name: string) =>
  taskFiles({ "environment/Dockerfile": "FROM debian:bookworm-slim\nWORKDIR /app\n" }, `tasks/${name}`);

// The tests of a file share a machine and its home folder, and so its caches.
const scratch = mkdtempSync(join(tmpdir(), "benchgate-test-manual-"));
const HOME = join(scratch, "home");
let shared: ReturnType<typeof offlineMachine> | undefined;
let earlier: ReturnType<typeof runEarlierJob> | undefined;
let sshd: ReturnType<typeof startSshd> | undefined;
afterAll(async () => {
  await Promise.allSettled([shared, sshd].map(async (server) => (await server)?.stop()));
  rmSync(scratch, { recursive: true, force: true });
});

function link(target: string, path: string) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

function setUpMachine() {
  link(dirname(built()), join(scratch, "benchgate/dist"));
  cpSync(join(projectRoot, "package.json"), join(scratch, "benchgate/package.json"));
  link(built(), join(scratch, "bin/benchgate"));
  link(provided("AGENT_CLIS"), join(HOME, ".cache/benchgate/downloads/agents"));
  mkdirSync(join(HOME, ".config/fish/completions"), { recursive: true });
  const hosts = ["bench-server", "temporal.internal"];
  return offlineMachine(scratch, { hosts, readOnly: provided("DOWNLOADS") });
}

/** Variables that set git's configuration. */
export function gitSettings(settings: Record<string, string>) {
  const pairs = Object.entries(settings).flatMap(([key, value], n) => [
    [`GIT_CONFIG_KEY_${n}`, key],
    [`GIT_CONFIG_VALUE_${n}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(pairs.length / 2), ...Object.fromEntries(pairs) };
}

/** One finished job and the home that it left, for samples to copy. Its task stays in place, as `resume` needs. */
async function runEarlierJob({ config, run }) {
  const folder = join(scratch, "earlier");
  writeFiles(folder, { ...task("my-task"), "benchgate.yaml": JSON.stringify(config) });
  await run(`cd ${folder}; BENCHGATE_HOME=$PWD/home benchgate run -p tasks --job-name job`);
  return { job: join(folder, "jobs/job"), home: join(folder, "home") };
}

function configuration() {
  const debian = { root: provided("ROOTS", "debian") };
  return {
    sandbox: "local",
    retries: 0,
    audit: { repeats: 1, probes: false, mutants: 1 },
    images: {
      "debian:bookworm-slim": debian,
      "python:3.11-slim": debian,
      "python:3.13-slim": debian,
      [imageOf(FIXTURE)]: { root: provided("ROOTS", "cleanroom") },
    },
    options: { adapters: { programbench: { imageOrg: IMAGE_ORG } } },
  };
}

/** With tools on offer, it uses none. Without, it writes the script that solves the task. */
const script = ({ tools }) => ({
  text: tools.length > 0 ? "Done." : 'open("/app/answer.txt", "w").write("42")',
});

/** main has tasks/my-task. Pull request 30 adds tasks/new-task. */
export async function newReader(sample: string) {
  const machine = await (shared ??= setUpMachine());
  const config = configuration();
  const upstream = makeUpstream({ ...task("my-task"), "benchgate.yaml": JSON.stringify(config) });
  upstream.openPullRequest(30, task("new-task"));
  const clone = upstream.clone();
  const cwd = clone.path;
  link(join(scratch, "benchgate"), join(cwd, "node_modules/benchgate"));

  const model = await startScriptedModel({ script });
  onTestFinished(() => model.close());
  await machine.forward(portOf(model.url));
  const env: NodeJS.ProcessEnv = {
    ...model.env,
    ...{ ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined, HOME, LANG: "C.UTF-8" },
    PATH: [join(scratch, "bin"), provided("FLEET"), provided("PROGRAMBENCH", "bin"), process.env.PATH].join(
      ":",
    ),
    PROGRAMBENCH_HF_REVISION: "",
    PIP_NO_INDEX: "1",
    PIP_FIND_LINKS: `${provided("HUMAN_EVAL", "wheels")} ${dirname(provided("PROGRAMBENCH_WHEEL"))}`,
  };

  const start = (text: string) => machine.start(text.replaceAll("=…", `=${KEY}`), cwd, env);
  const reader = {
    ...{ cwd, env, config, clone, upstream, machine, model, start },
    write: (files) => writeFiles(cwd, files),
    /** On the default branch too, so that it needs no trust. */
    configure(more) {
      const files = { "benchgate.yaml": JSON.stringify(Object.assign(config, more)) };
      upstream.commit(files);
      reader.write(files);
    },
    /** Gives the output, and fails unless the exit code is 0. */
    async run(text: string) {
      const { code, output } = await start(text).ended;
      expect(code, `${text}\n${output}`).toBe(0);
      return output;
    },
    /** Starts a server, and waits until it says that it is up. */
    async serve(text: string, up: RegExp) {
      const server = start(text);
      const { state } = server;
      await vi.waitUntil(() => up.test(state.output) || state.code !== undefined, { timeout: 100_000 });
      expect(state.output).toMatch(up);
      return server;
    },
  };
  for (const [named, make] of FIXTURES) {
    const match = named.exec(sample);
    if (match) await make(reader, match);
  }
  return reader;
}

const FIXTURES: [RegExp, (reader, match: RegExpExecArray) => unknown][] = [
  [/^(?!.*export ANTH).*claude-code/s, ({ env }) => (env.ANTHROPIC_API_KEY = KEY)],
  [/tasks\/word-count/, ({ write }) => write(task("word-count"))],
  [/my-branch/, ({ clone }) => clone.commit(task("new-task"), "my-branch")],
  [/job\.yaml/, ({ write }) => write({ "job.yaml": "datasets: [{ path: tasks }]\n" })],
  [/my-answer/, ({ write }) => write({ "my-answer/answer.txt": "42\n" })],
  [/answer\.tar\.gz/, ({ run }) => run("echo 42 >answer.txt; tar -czf answer.tar.gz answer.txt")],
  [/127\.0\.0\.1:(\d+)/, ({ machine, model }, [, port]) => machine.forward(Number(port), portOf(model.url))],
  [
    /my-agent\.ts/,
    ({ cwd }) => cpSync(join(projectRoot, "examples/plugins/agent/index.ts"), join(cwd, "my-agent.ts")),
  ],
  [
    /(?:view|resume) (jobs\/.*)/,
    async (reader, [, rest]) => {
      const { job } = await (earlier ??= runEarlierJob(reader));
      for (const [path] of rest.matchAll(/jobs\/\S+/g))
        cpSync(job, join(reader.cwd, path), { recursive: true });
    },
  ],
  [
    /--repo (https:\S+)/,
    ({ env, upstream }, [, url]) =>
      Object.assign(env, gitSettings({ [`url.${upstream.path}.insteadOf`]: url })),
  ],
  // The probes are most of an audit's trials, so only one sample runs them.
  [
    /audit tasks\/my-task/,
    ({ config, configure }) => configure({ audit: { ...config.audit, probes: true } }),
  ],
  [/benchgate init/, ({ write }) => write({ "benchgate.yaml": null, tasks: null })],
  [
    /benchgate prune/,
    async (reader) => {
      const { home } = await (earlier ??= runEarlierJob(reader));
      reader.env.BENCHGATE_HOME = tempFolder();
      await reader.run(`cp -a ${home}/. "$BENCHGATE_HOME"`);
    },
  ],
  [/-p (tasks\/humaneval)/, ({ run }, [, path]) => run(`benchgate convert humaneval -l 3 -o ${path}`)],
  [
    /samples\.jsonl/,
    ({ write }) => {
      link(provided("HUMAN_EVAL"), join(HOME, "human-eval"));
      onTestFinished(() => rmSync(join(HOME, "human-eval")));
      write({ "samples.jsonl": '{"task_id": "HumanEval/2", "completion": "    return number % 1.0\\n"}\n' });
    },
  ],
  [
    /tasks\/acme__\S+/,
    async ({ cwd, run }, [path]) => {
      await run(`benchgate convert programbench -o tasks -i ${FIXTURE}`);
      renameSync(join(cwd, "tasks", FIXTURE), join(cwd, path));
      await run(`python3 -m zipfile -e ${shipped(`test_runs/correct/${FIXTURE}/submission.zip`)} answer`);
      await run("tar -czf submission.tar.gz -C answer .");
    },
  ],
  [
    /programbench --run (\S+)/,
    ({ cwd, env }, [, path]) => {
      cpSync(shipped("test_runs/correct"), join(cwd, path), { recursive: true });
      docker("tag", provided("CLEANROOM_IMAGE"), imageOf(FIXTURE));
      onTestFinished(() => void docker("rmi", imageOf(FIXTURE)));
      env.DOCKER_HOST = process.env.DOCKER_HOST;
      env.PROGRAMBENCH_DOCKER_EXECUTABLE = provided("ENGINE_CLIENT");
    },
  ],
  [
    /examples\/jobs\/programbench\.yaml/,
    ({ cwd, env, write, configure }, [path]) => {
      cpSync(join(projectRoot, path), join(cwd, path));
      // The first two instances, with a stand-in image and empty blobs. The agent writes nothing, so none is opened.
      const ids = readdirSync(shipped("tasks")).sort().slice(0, 2);
      const image = { image: provided("CLEANROOM_IMAGE") };
      configure({ images: Object.fromEntries(ids.map((id) => [imageOf(id), image])) });
      for (const id of ids) {
        const { branches } = JSON.parse(readFileSync(shipped(`tasks/${id}/tests.json`), "utf8"));
        for (const branch of Object.keys(branches))
          write({ [`blobs/${id}/tests/${branch}.tar.gz`]: gzipSync(Buffer.alloc(1024)) });
      }
      env.PROGRAMBENCH_BLOB_DIR = join(cwd, "blobs");
      Object.assign(env, { DOCKER_HOST: process.env.DOCKER_HOST, ANTHROPIC_API_KEY: KEY });
    },
  ],
  [
    /daytona/,
    async ({ env, machine, configure }) => {
      const daytona = await startDaytona({ registry: { "debian:bookworm-slim": rootFolder("debian") } });
      onTestFinished(() => daytona.close());
      const api = daytona.env.DAYTONA_API_URL;
      const headers = { authorization: `Bearer ${KEY}` };
      const { storageUrl } = await (await fetch(`${api}/object-storage/push-access`, { headers })).json();
      for (const url of [api, storageUrl]) await machine.forward(portOf(url));
      Object.assign(env, daytona.env, { DAYTONA_API_KEY: undefined });
      configure({ images: {} });
    },
  ],
  [
    /deploy@bench-server/,
    async ({ env, machine, clone }) => {
      const server = await (sshd ??= startSshd());
      // The server's mounts are its own, so /srv/bench exists nowhere else.
      const shell = `#!/bin/sh\nmount -t tmpfs tmpfs /srv\nln -s ${clone.path} /srv/bench\nexec sh "$@"\n`;
      writeFileSync(join(scratch, "shell"), shell, { mode: 0o755 });
      server.setShell(join(scratch, "shell"));
      await machine.forward(22, server.ssh.port);
      env.DEPLOY_SSH_KEY = server.ssh.key;
    },
  ],
  [
    /temporal\.internal:(\d+)/,
    async ({ machine }, [, port]) => {
      const server = await startTemporal(tempFolder());
      onTestFinished(() => server.stop());
      await machine.forward(Number(port), portOf(`http://${server.address}`));
    },
  ],
  [
    /s3:\/\//,
    async ({ env, machine }) => {
      const server = await startS3(tempFolder());
      onTestFinished(() => server.stop());
      await machine.forward(portOf(server.env.AWS_ENDPOINT_URL));
      Object.assign(env, server.env);
    },
  ],
  [/--store (\/mnt\/\S+)/, ({ run }, [, path]) => run(`mkdir -p ${path}`)],
];
