import { z } from "zod";

export const DEFAULT_HUB = { repo: "programbench/ProgramBench-Tests", revision: "main" };

/** Spread its `shape` into a schema of options. */
export const blobSettings = z.object({
  blobDir: z
    .string()
    .min(1)
    .optional()
    .describe("A folder of ID/tests/BRANCH.tar.gz, used instead of the hub. Default: PROGRAMBENCH_BLOB_DIR"),
  hfRepo: z
    .string()
    .min(1)
    .optional()
    .describe(`The data set of the blobs. Default: PROGRAMBENCH_HF_REPO, or ${DEFAULT_HUB.repo}`),
  hfRevision: z.coerce
    .string()
    .optional()
    .describe("Its revision. Empty turns downloads off. Default: PROGRAMBENCH_HF_REVISION, or main"),
});
export type BlobSettings = z.infer<typeof blobSettings>;
