import { token } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import type { JobFacts } from "./write/job-files.js";
import { JobFolder } from "./write/job-folder.js";

/** Keeps a job's results. Any object with these members will do. */
export type Store = Pick<JobFolder, keyof JobFolder>;
/** Gives the store of one job's results. */
export type OpenStore = (job: JobFacts) => Store;
export const jobStoreToken = token<OpenStore>("openStore");

export const storeModule = new ContainerModule(({ bind }) => {
  bind(jobStoreToken).toConstantValue((job) => new JobFolder(job));
});
