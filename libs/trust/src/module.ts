import { GitRunner } from "@benchgate/git-runner";
import { jobTrustToken } from "@benchgate/job-file";
import { construct, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { Origins } from "./origin.js";
import { Trust } from "./trust.js";

export const trustModule = new ContainerModule(({ bind }) => {
  bind(Origins).toResolvedValue(construct(Origins), [GitRunner, tokens.services]);
  bind(Trust).toResolvedValue(construct(Trust), [Origins, tokens.services, tokens.cwd, tokens.builtIns]);
  bind(jobTrustToken).toService(Trust);
});
