import { GitRunner } from "@benchgate/git-runner";
import { Converter } from "@benchgate/parity";
import { construct, tokens } from "@benchgate/registry";
import { runnerTokens } from "@benchgate/runner";
import { ContainerModule } from "inversify";
import { Datasets } from "./datasets/datasets.js";
import { JobRequests } from "./request/job-requests.js";
import { jobTrustToken } from "./request/trust.js";

const { cwd, registry, services } = tokens;

export const jobFileModule = new ContainerModule(({ bind }) => {
  bind(Datasets).toResolvedValue(construct(Datasets), [Converter, GitRunner, services, cwd]);
  bind(JobRequests).toResolvedValue(construct(JobRequests), [
    Datasets,
    jobTrustToken,
    registry,
    services,
    runnerTokens.fleet,
    cwd,
  ]);
});
