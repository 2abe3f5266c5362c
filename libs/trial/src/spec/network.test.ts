import { configSchema } from "@benchgate/config";
import { describe, expect, it } from "vitest";
import { guardFor } from "./network.js";

function guard(guardsNetwork: boolean | undefined, foreign: boolean, config = {}) {
  const capabilities = {
    networkModes: [],
    rootFolders: false,
    namedImages: true,
    ownPorts: true,
    guardsNetwork,
  };
  const rest = { runId: "", repositoryRoot: "", scratchDir: "", ledger: "", variables: [] };
  return guardFor({ capabilities }, { ...rest, foreign, config: configSchema.parse(config) });
}

describe("the guard that a provider gets", () => {
  it("is for other people's tasks, unless the setting says all or none", () => {
    const privateHosts = ["mirror"];
    expect([
      guard(true, true, { privateHosts }),
      guard(true, false),
      guard(true, false, { networkGuard: "always" }),
      guard(true, true, { networkGuard: "off" }),
    ]).toEqual([{ privateHosts }, undefined, { privateHosts: [] }, undefined]);
  });

  it("is a refusal where it is needed and the provider has none", () => {
    expect(() => guard(undefined, true)).toThrow(/no network guard.*networkGuard: off/);
    expect([
      guard(undefined, false),
      guard(undefined, true, { networkGuard: "off" }),
      guard(undefined, true, { network: "off" }),
    ]).toEqual([undefined, undefined, undefined]);
  });
});
