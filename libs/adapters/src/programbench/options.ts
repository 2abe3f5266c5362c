import { z } from "zod";
import { blobSettings } from "./benchmark/blob-settings.js";
import { DEFAULT_IMAGE } from "./benchmark/default-image.js";
import { upstreamSettings } from "./upstream/settings.js";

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
    ...upstreamSettings.shape,
  })
  .prefault({});
export type Options = z.infer<typeof optionsSchema>;
