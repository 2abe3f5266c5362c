import { createBenchgate } from "@benchgate/platform";
import { OWN_IMAGE, taskFiles, tempFolder } from "./files.js";
import { makeUpstream } from "./git.js";

/** Gates of one task, with one home, and a plugin that has these parts. Each call makes the same pull request anew. */
export function gatesWith(parts: object, sandbox = "local") {
  const plugin = { name: "mine", apiVersion: 1, version: "1", ...parts };
  const benchgate = createBenchgate({ cwd: tempFolder(), home: tempFolder(), plugins: [plugin] });
  return async (yaml: string, { files = {}, ...options } = {}) => {
    const upstream = makeUpstream({ "benchgate.yaml": `${OWN_IMAGE}retries: 0\n${yaml}` });
    upstream.openPullRequest(1, taskFiles(files, "tasks/t"));
    const output = await benchgate.gate({ repo: upstream.path, pr: 1, sandbox, ...options });
    return { ...output, task: output.tasks[0] };
  };
}

/** An agent that does nothing, and ends with the marks that `marksOf` gives. */
export function idleAgent(name: string, marksOf: () => string[] = () => []) {
  const run = async () => ({ marks: marksOf().map((kind) => ({ kind, message: "It stopped." })) });
  return { name, description: "", create: () => ({ version: "1", run }) };
}
