export const CONFIG = `# Gates read this file from the base branch, so a pull request cannot change how it is judged.
tasksDir: tasks

gate:
  # With no list, the default agents run where they have a key. A listed agent must be scored.
  # agents: [finance-zero, "claude-code:claude-opus-4-6"]
  attempts: 1
  # The most that a comment may ask for.
  maxAttempts: 5
  # With more changed tasks, paid agents wait for tasks=A,B or tasks=all.
  maxPaidTasks: 5
  budget:
    trialUsd: 10
    runUsd: 50
`;

/** A small task whose oracle scores 1 and nop 0, by path. */
export const TASK: Readonly<Record<string, string>> = {
  "task.toml": `schema_version = "1.4"

# Only these files reach the tests, which run in a sandbox of their own.
artifacts = ["/app/sum.txt"]

[metadata]
difficulty = "easy"

[agent]
timeout_sec = 300

[verifier]
environment_mode = "separate"
timeout_sec = 60

[environment]
network_mode = "no-network"
`,
  "instruction.md": `\`/app/numbers.txt\` holds whole numbers, one to a line. Write their sum to \`/app/sum.txt\`.
`,
  "environment/Dockerfile": `FROM python:3.13-slim
WORKDIR /app
COPY numbers.txt .
`,
  "environment/numbers.txt": "1204\n-37\n815\n96\n",
  "solution/solve.sh": `#!/bin/bash
set -euo pipefail

sum=0
while read -r number; do sum=$((sum + number)); done </app/numbers.txt
echo "$sum" >/app/sum.txt
`,
  "tests/test.sh": `#!/bin/bash

# Write a reward from 0 to 1, whatever the agent left behind.
if [ "$(cat /app/sum.txt)" = 2078 ]; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
`,
};
