import { GitRunner } from "@benchgate/git-runner";
import { createInstance } from "@benchgate/platform";
import { ContainerModule } from "inversify";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";

it("takes a data set from the git service that the container holds", async () => {
  const git = { openCheckout: ({ url, ref }) => Promise.reject(new Error(`Asked for ${ref} of ${url}.`)) };
  const overrides = [new ContainerModule(({ rebind }) => void rebind(GitRunner).toConstantValue(git))];
  const benchgate = createInstance({ home: tempFolder(), cwd: tempFolder() }, overrides);
  const repo = tempFolder();
  await expect(benchgate.run({ overrides: [`datasets.+.repo=${repo}@v1`] })).rejects.toThrow(
    `Asked for v1 of ${repo}.`,
  );
});
