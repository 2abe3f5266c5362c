import { existsSync } from "node:fs";
import { join } from "node:path";
import type { TaskFiles } from "@benchgate/registry";
import { stringify } from "smol-toml";
import { bundledBlob, type FindBlob } from "./benchmark/blobs.js";
import {
  activeBranches,
  imageOf,
  metadataOf,
  parseInstance,
  readText,
  type Instance,
} from "./benchmark/instance.js";
import { DEFAULT_HUB, type Options } from "./benchmark/options.js";
import { namesIn } from "./benchmark/source.js";
import { INSTRUCTION } from "./instruction.js";
import { portableFiles } from "./portable/index.js";

const HOUR_SEC = 3600;

export interface Conversion {
  tasksDir: string;
  options: Options;
  findBlob: FindBlob;
  signal: AbortSignal;
}

export async function taskFilesOf(id: string, conversion: Conversion): Promise<TaskFiles> {
  const { imageOrg: org, imageTag: tag, hfRepo, hfRevision } = conversion.options;
  const dir = join(conversion.tasksDir, id);
  const [taskYaml, testsJson] = await Promise.all([
    readText(join(dir, "task.yaml")),
    readText(join(dir, "tests.json")),
  ]);
  const instance = await parseInstance(id, taskYaml, testsJson);
  const settings = {
    instance_id: id,
    eval_clean_hashes: instance.cleanHashes,
    hf_repo: hfRepo ?? DEFAULT_HUB.repo,
    hf_revision: hfRevision ?? DEFAULT_HUB.revision,
  };
  return {
    "task.toml": taskToml(instance),
    "instruction.md": INSTRUCTION,
    "environment/Dockerfile": `FROM ${imageOf(id, { org, tag })}\nWORKDIR /workspace\n`,
    "tests/tests.json": testsJson.bytes,
    ...portableFiles(settings),
    ...(await blobFiles(instance, conversion)),
  };
}

function taskToml(instance: Instance): string {
  return stringify({
    schema_version: "1.4",
    metadata: {
      benchgate: { verifier: "programbench", no_oracle: true },
      programbench: metadataOf(instance),
    },
    agent: { timeout_sec: 6 * HOUR_SEC, user: "agent" },
    verifier: {
      // Upstream limits only its steps: this leaves room for the build, and two full attempts at each branch.
      timeout_sec: HOUR_SEC * (1 + 2 * activeBranches(instance).length),
      user: "root",
      network_mode: "public",
    },
    // The build is the pull of an image of some gigabytes.
    environment: { build_timeout_sec: HOUR_SEC, workdir: "/workspace", network_mode: "no-network" },
  });
}

/** A branch that the source holds as a folder, as the fixture's does, is on no hub. So it always goes along. */
async function blobFiles(instance: Instance, conversion: Conversion): Promise<TaskFiles> {
  const { tasksDir, options, findBlob, signal } = conversion;
  const files: Record<string, TaskFiles[string]> = {};
  const unpacked = join(tasksDir, instance.id, "tests");
  const folders = existsSync(unpacked) ? await namesIn(unpacked) : [];
  for (const { name } of activeBranches(instance)) {
    if (folders.includes(name)) {
      const { packBranch } = await import("./benchmark/pack.js");
      files[bundledBlob(name)] = await packBranch(join(unpacked, name));
    } else if (options.withBlobs) {
      files[bundledBlob(name)] = { copy: await findBlob(instance.id, name, signal) };
    }
  }
  return files;
}
