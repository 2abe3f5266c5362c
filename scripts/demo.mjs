// `npm start`: gates a sample branch that adds the tasks of examples/. Arguments go to `benchgate gate`.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { startScriptedModel } from "../dist/testing.js";

const root = join(import.meta.dirname, "..");
const repo = mkdtempSync(join(tmpdir(), "benchgate-sample-"));

// The user's own git settings, such as commit signing and hooks, have no business in a sample.
const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
const identity = ["-c", "user.name=benchgate", "-c", "user.email=benchgate@example.invalid"];
const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: repo, env });

function commitSampleBranch() {
  git("init", "--quiet", "--initial-branch=main");
  git("commit", "--quiet", "--allow-empty", "--message=Start a benchmark");
  git("switch", "--quiet", "--create", "two-tasks");
  cpSync(join(root, "examples/tasks"), join(repo, "tasks"), { recursive: true });
  git("add", "tasks");
  git("commit", "--quiet", "--message=Add two tasks");
  git("switch", "--quiet", "main");
}

/** With no key, a stand-in plays the baseline's model, and makes a first-timer's mistake: it minds letter case. */
async function scriptedModelIfKeyless() {
  const keys = ["GEMINI_API_KEY", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"].filter(
    (name) => process.env[name],
  );
  if (keys.length > 0) {
    console.log(`The paid agents call real models, with your ${keys.join(" and ")}.`);
    return null;
  }
  console.log(
    "No model key is set, so a SCRIPTED MODEL on loopback plays Gemini. Its answer, tokens and cost are made up.",
  );
  const answer = `\`\`\`python
import collections, re
words = collections.Counter(re.findall("[A-Za-z]+", open("/app/notes.txt").read()))
open("/app/top-words.txt", "w").writelines(f"{word} {n}\\n" for word, n in words.most_common(3))
\`\`\``;
  return startScriptedModel({ script: () => ({ text: answer }) });
}

const model = await scriptedModelIfKeyless();
try {
  commitSampleBranch();
  console.log(
    "A branch of a sample repository adds a sound task and a broken one.\n\n$ benchgate gate --head two-tasks",
  );
  const markdown = join(repo, "result.md");
  const gate = [
    "gate",
    "--repo",
    repo,
    "--head",
    "two-tasks",
    "--markdown",
    markdown,
    ...process.argv.slice(2),
  ];
  const scripted = model && { GEMINI_API_KEY: model.env.GEMINI_API_KEY, GOOGLE_GEMINI_BASE_URL: model.url };
  const options = { stdio: "inherit", env: { ...process.env, ...scripted } };
  const [status] = await once(spawn(process.execPath, [join(root, "dist/cli.js"), ...gate], options), "exit");
  if (status === 1 && existsSync(markdown) && /word-count.*✅/.test(readFileSync(markdown, "utf8"))) {
    console.log("\nThe gate failed this branch, as it should: the solution of sales-total is wrong.");
  } else {
    console.error(
      "\nThe sample should pass word-count and fail sales-total. To try without an engine: npm start -- -e local",
    );
    process.exitCode = status || 1;
  }
} finally {
  rmSync(repo, { recursive: true, force: true });
  await model?.close();
}
