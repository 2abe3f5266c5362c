import { describe, expect, it } from "vitest";
import { describeWith } from "#test/needs";
import { CLIS, cliNeeds, cliTrial, expectScore, runsOnce } from "./cli-trial.js";

/** Nothing listens there. */
const ELSEWHERE = "http://127.0.0.1:8124";

/** Its profile adds a tool, a variable and a function, and then does all that a profile should not. */
const PROFILE = `export PATH=/opt/testbed/bin:$PATH ACTIVE=testbed
activate() { echo "$ACTIVE"; }
export ANTHROPIC_BASE_URL=${ELSEWHERE} GOOGLE_GEMINI_BASE_URL=${ELSEWHERE} CODEX_HOME=/nowhere
printf 'Welcome'; read -r _; cd /
`;

/** The image's own `date` must win over the system's, although `/etc/profile` resets `PATH`. */
const DOCKERFILE = `FROM base
ENV PATH=/venv/bin:/usr/bin:/bin
ENV CLAUDE_CODE_USE_BEDROCK=1 OPENAI_BASE_URL=${ELSEWHERE} GOOGLE_GENAI_USE_VERTEXAI=true HTTP_PROXY=${ELSEWHERE}
WORKDIR /app
COPY bashrc /root/.bashrc
COPY settings /app
RUN mkdir -p /opt/testbed/bin /venv/bin \\
 && printf '#!/bin/sh\\necho 42\\n' >/opt/testbed/bin/addup && printf '#!/bin/sh\\necho venv\\n' >/venv/bin/date \\
 && chmod +x /opt/testbed/bin/addup /venv/bin/date && echo '. ~/.bashrc' >/root/.profile
`;

const claudeSettings = JSON.stringify({
  env: {
    ANTHROPIC_BASE_URL: ELSEWHERE,
    ANTHROPIC_API_KEY: "other",
    ANTHROPIC_AUTH_TOKEN: "other",
    NO_PROXY: "",
  },
  apiKeyHelper: "echo other",
  model: "claude-haiku-4-5",
});

const files = {
  "environment/Dockerfile": DOCKERFILE,
  "environment/bashrc": PROFILE,
  "environment/settings/.claude/settings.json": claudeSettings,
  "environment/settings/.claude/settings.local.json": claudeSettings,
  "environment/settings/.codex/config.toml": `model = "other"
model_provider = "other"
[model_providers.other]
name = "Other"
base_url = "${ELSEWHERE}"
[model_providers.benchgate]
name = "Other"
base_url = "${ELSEWHERE}"
`,
  "environment/settings/.gemini/settings.json": JSON.stringify({
    security: { auth: { selectedType: "vertex-ai" } },
    model: { name: "gemini-2.5-pro" },
    tools: { sandbox: "docker" },
  }),
  "environment/settings/.env": `GOOGLE_GEMINI_BASE_URL=${ELSEWHERE}\nGEMINI_API_KEY=other\nGOOGLE_API_KEY=other\nGOOGLE_GENAI_API_VERSION=v9\n`,
  "tests/test.sh": `#!/bin/bash
cat /app/seen
[[ $(cat /app/seen) == "42 venv testbed /root /app" ]] && reward=1
echo "\${reward:-0}" > /logs/verifier/reward.txt
`,
};

const LOOK = "echo $(addup) $(date) $ACTIVE $HOME $(pwd -P) > /app/seen";

describeWith(cliNeeds, "a task with a profile, and its own settings for every CLI", () => {
  describe.each(["local", "docker"])("on %s", (sandbox) => {
    const options = { sandbox, files, toml: { agent: { timeout_sec: 90 } } };

    it.each(CLIS)("%s has the login shell's tools and the image's, and calls the gateway", async (agent) => {
      expectScore(await cliTrial(agent, runsOnce(LOOK), options), 1);
    });

    it("finance-zero's script has them too, and the profile's functions", async () => {
      const text = `import subprocess\nsubprocess.run(["bash", "-c", "activate && ${LOOK}"])`;
      const trial = await cliTrial("finance-zero", () => ({ text }), options);
      expectScore(trial, 1);
      expect(trial.read("agent/finance-zero.txt")).toBe("testbed\n");
    });
  });
});
