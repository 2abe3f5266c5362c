import { defineAgent, definePlugin } from "benchgate";
import { type AgentCli, CLI_HOME, asArray, asObject, asString, cliAgent, contentText } from "benchgate/kit";

const version = "0.24.4";
// From `npm view @qwen-code/qwen-code@0.24.4 dist.integrity`.
const integrity =
  "sha512-pmexy/Nj+BKd3Un1ogqGQE8V4GJn5B6N9PQOrU1GH+lMR29kn6Bgf6YdbZa8hNIoTmAKT1LTPK+P8TibZRPPVg==";

const qwenCode: AgentCli = {
  name: "my-cli-agent",
  version,
  api: "openai",
  credentials: ["OPENAI_API_KEY"],
  package: () => ({ name: "@qwen-code/qwen-code", version, integrity, program: "cli.js" }),
  runsOnNode: true,
  needsBash: true,
  skillsFolder: "skills",
  files: () => ({ "settings.json": JSON.stringify({ privacy: { usageStatisticsEnabled: false } }) }),
  // The key is a token for this trial alone, and the URL leads to benchgate's gateway.
  invoke: ({ access, url, instruction }) => ({
    args: ["--yolo", "--auth-type=openai", "--output-format=stream-json", `--model=${access.model}`],
    env: { OPENAI_API_KEY: access.key, OPENAI_BASE_URL: `${url}/v1`, QWEN_HOME: CLI_HOME },
    stdin: instruction,
  }),
  readEvent(event, trajectory) {
    for (const block of asArray(asObject(event.message).content).map(asObject)) {
      if (block.type === "tool_use")
        trajectory.call({}, asString(block.id), asString(block.name), asObject(block.input));
      else if (block.type === "tool_result")
        trajectory.result(asString(block.tool_use_id), contentText(block.content));
      else if (event.type === "assistant") trajectory.say({}, asString(block.text));
    }
    if (event.type !== "result" || !event.is_error) return null;
    const reason = asString(asObject(event.error).message);
    return { reason, blamesModel: reason.includes("API Error") };
  },
};

const agent = defineAgent({
  name: "my-cli-agent",
  description: "Runs Qwen Code in the sandbox",
  create: (services) => cliAgent(services, qwenCode),
});

export default definePlugin({ name: "my-cli-agent", apiVersion: 1, agents: [agent] });
