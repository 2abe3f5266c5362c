// For `.ci/services`: fetches this machine's builds of the pinned CLIs into the BENCHGATE_HOME that it is given.
import { createLocks } from "@benchgate/git-runner";
import { fetchCli } from "../../kit/src/cli-agent/set-up.js";
import { claudeCodeCli } from "../src/claude-code/cli.js";
import { codexCli } from "../src/codex/cli.js";
import { gemini } from "../src/gemini-cli/cli.js";

const services = { home: process.argv[2]!, env: process.env, locks: createLocks() };
const platform = { arch: process.arch === "arm64" ? "arm64" : "x64", musl: false } as const;
await Promise.all(
  [claudeCodeCli({}), codexCli({}), gemini({})].map((cli) => fetchCli(services, cli, platform)),
);
