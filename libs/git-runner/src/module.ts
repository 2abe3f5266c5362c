import { construct, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { GitRunner } from "./git-runner.js";
import { createLocks } from "./locks/locks.js";

export const gitRunnerModule = new ContainerModule(({ bind }) => {
  bind(tokens.locks).toResolvedValue(createLocks);
  bind(GitRunner).toResolvedValue(construct(GitRunner), [tokens.services]);
  bind(tokens.changeSource).toService(GitRunner);
});
