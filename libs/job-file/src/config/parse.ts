import { isAbsolute, posix, resolve } from "node:path";
import { configSchema, type Config } from "@benchgate/config";
import { valueAt } from "@benchgate/task";
import { keysOf, parseYaml } from "../yaml/parse.js";
import type { Problem } from "../yaml/problems.js";

const ADAPTERS = ["options", "adapters"];

export function parseConfig(bytes: Uint8Array, name: string, folder: string | null): Config {
  const config = parseYaml(bytes, name, {
    schema: configSchema,
    adapterOptions: (read) => keysOf(valueAt(read, ADAPTERS)).map((adapter) => [...ADAPTERS, adapter]),
    limits: [["budget"], ["gate", "budget"], ["capacity"]],
    check: (read) => pathProblems(read, folder),
  });
  for (const base of Object.values(config.images)) {
    if (base.root !== undefined) base.root = resolve(folder ?? "/", base.root);
  }
  return config;
}

function pathProblems({ tasksDir, images }: Config, folder: string | null): Problem[] {
  const problems: Problem[] = [];
  const inRepository = (value: string | undefined, ...path: string[]): void => {
    if (value === undefined || !/^(\/|\.\.(\/|$))/.test(posix.normalize(value))) return;
    problems.push({ path, message: "must lie inside the repository. Give a path relative to its root." });
  };
  inRepository(tasksDir, "tasksDir");
  for (const [name, { build, root }] of Object.entries(images)) {
    inRepository(build?.dockerfile, "images", name, "build", "dockerfile");
    inRepository(build?.context, "images", name, "build", "context");
    if (folder === null && root !== undefined && !isAbsolute(root)) {
      problems.push({
        path: ["images", name, "root"],
        message: "names a folder of the machine that runs the gate. Give an absolute path.",
      });
    }
  }
  return problems;
}
