import { token } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import type { JobFacts } from "./write/job-files.js";
import { JobFolder } from "./write/job-folder.js";
import type { Store } from "./write/store.js";

/** Gives the store of one job's results. */
export type OpenStore = (job: JobFacts) => Store;
export const jobStoreToken = token<OpenStore>("openStore");

export const storeModule = new ContainerModule(({ bind }) => {
  bind(jobStoreToken).toConstantValue((job) => new JobFolder(job));
});
