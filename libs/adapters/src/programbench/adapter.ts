import type { Adapter, Services } from "@benchgate/registry";
import { blobFinder } from "./benchmark/blobs.js";
import type { Options } from "./benchmark/options.js";
import { openSource } from "./benchmark/source.js";
import { taskFilesOf } from "./task.js";
import { Evaluator } from "./upstream/index.js";

export function createAdapter(services: Services, options: Options): Adapter {
  const findBlob = blobFinder(services, options);
  const { blobDir, hfRepo, hfRevision } = options;
  return {
    async open(source, signal) {
      const { version, tasksDir, ids } = await openSource(services, source, signal);
      return {
        version,
        instances: ids,
        convert: (id) => taskFilesOf(id, { tasksDir, options, findBlob, signal }),
        verifierOptions: { programbench: { blobDir, hfRepo, hfRevision } },
        upstream: new Evaluator(services, { tasksDir, ids }, options),
      };
    },
  };
}
