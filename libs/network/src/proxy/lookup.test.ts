import { join } from "node:path";
import type { NetworkPolicy } from "@benchgate/task";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { EgressProxy } from "./proxy.js";

const LISTED: NetworkPolicy = { mode: "allowlist", allowedHosts: ["a.test"] };

it.each([
  [{ mode: "public" }, "ENOTFOUND", "absent", []],
  [{ mode: "public" }, "EAI_AGAIN", "failed", ["a.test"]],
  [LISTED, "ENOTFOUND", "absent", ["a.test"]],
] as const)(
  "under %j, a look-up that gives %s is %s, and %j unreachable",
  async (policy, code, is, hosts) => {
    const proxy = new EgressProxy(
      { policies: { baseline: policy, agent: policy, verifier: policy }, log: join(tempFolder(), "log") },
      {
        resolve: () => Promise.reject(Object.assign(new Error(code), { code })),
        connect: () => expect.unreachable(),
      },
    );
    expect(await proxy.lookUp("a.test")).toEqual({ is });
    expect(proxy.unreachable("baseline")).toEqual(hosts);
    await proxy.close();
  },
);
