import { type SandboxSubject, sandboxConformance } from "@benchgate/testing";
import { beforeAll, describe, expect, it } from "vitest";

/**
 * Runs the conformance suite; call it inside `describeWith`. `makeSubject` is called once, before the first
 * case. `exceptions` gives a reason for each case, by name, that the provider is known to fail. Such a case
 * still runs and must fail, so that the list cannot go stale.
 */
export function describeConformance(
  makeSubject: () => SandboxSubject | Promise<SandboxSubject>,
  exceptions: Record<string, string> = {},
) {
  const unknown = Object.keys(exceptions).filter((name) => !sandboxConformance.some((c) => c.name === name));
  if (unknown.length > 0) throw new Error(`No conformance case has the name ${unknown.join(", ")}`);

  describe("conformance", () => {
    let subject: SandboxSubject;
    beforeAll(async () => {
      subject = await makeSubject();
    });

    for (const { name, appliesTo, run } of sandboxConformance) {
      const reason = exceptions[name];
      it(reason ? `${name} (known to fail: ${reason})` : name, async ({ skip }) => {
        if (!appliesTo(subject)) skip();
        await (reason ? expect(run(subject)).rejects.toThrow() : run(subject));
      });
    }
  });
}
