import { buildCases } from "./builds.js";
import type { SandboxCase } from "./case.js";
import { downloadCases } from "./downloads.js";
import { exactCopyCases } from "./exact-copies.js";
import { execCases } from "./exec.js";
import { isolationCases } from "./isolation.js";
import { lifecycleCases } from "./lifecycle.js";
import { timeOutCases } from "./time-outs.js";
import { uploadCases } from "./uploads.js";

/**
 * What every sandbox provider must do. Give each case to your test runner. Cases may run at the same time.
 * Each removes its sandboxes and snapshots; the small images that the build cases make stay in the cache.
 */
export const sandboxConformance: readonly SandboxCase[] = [
  ...execCases,
  ...timeOutCases,
  ...uploadCases,
  ...downloadCases,
  ...exactCopyCases,
  ...isolationCases,
  ...lifecycleCases,
  ...buildCases,
];
