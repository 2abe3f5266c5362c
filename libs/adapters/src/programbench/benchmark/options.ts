import { z } from "zod";

/** Where upstream publishes each instance's image. */
export const DEFAULT_IMAGE = { org: "programbench", tag: "task_cleanroom_v6" };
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

export const optionsSchema = z
  .strictObject({
    imageOrg: z
      .string()
      .regex(/^\w[\w.:/-]*$/, "expected what comes before the last slash of an image's name")
      .default(DEFAULT_IMAGE.org)
      .describe("Where the clean-room images are: an organisation, with its registry if need be"),
    imageTag: z.coerce
      .string()
      .regex(/^\w[\w.-]*$/, "expected an image's tag")
      .default(DEFAULT_IMAGE.tag)
      .describe("The tag of the clean-room images"),
    withBlobs: z.boolean().default(false).describe("Puts the test blobs beside each test.sh"),
    ...blobSettings.shape,
    evaluator: z
      .string()
      .min(1)
      .optional()
      .describe("The programbench program that parity runs. Default: the one on PATH"),
  })
  .prefault({});
export type Options = z.infer<typeof optionsSchema>;
