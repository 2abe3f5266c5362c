import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { projectRoot } from "#test/cli";
import { describeWith, namespaces } from "#test/needs";
import { Installation, journeys, pack, registry, sh, snapshot, tool } from "#test/package";

describeWith([registry, namespaces], "the tarball, as a dependency", () => {
  let scratch, source, tarball, installed;
  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), "benchgate-package-"));
    source = snapshot(join(scratch, "source"));
    tarball = await pack(source);
    installed = await new Installation(join(scratch, "user"), false).install(tarball);
  }, 600_000);
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));

  for (const [name, journey] of Object.entries(journeys)) it(name, () => journey(installed), 300_000);

  it("satisfies publint, and has types under every resolution that can load an ES module", async () => {
    await sh(`${tool("publint")} run --strict ${tarball}`, scratch);
    await sh(`${tool("attw")} --ignore-rules cjs-resolves-to-esm --no-definitely-typed ${tarball}`, scratch);
  });

  it("ships the schemas", async () => {
    for (const name of readdirSync(join(projectRoot, "schemas")))
      expect(existsSync(join(installed.modules, "benchgate/schemas", name))).toBe(true);
    await installed.sh(`node -e 'require("benchgate/schemas/job.schema.json").properties.agents.type'`);
  });

  it("changes nothing by being imported, or by making an instance", async () => {
    const script = `
      const state = () => JSON.stringify([
        process.eventNames(), process.env, Reflect.ownKeys(Reflect).map(String), Error.stackTraceLimit,
        Object.keys(globalThis).filter((name) => !name.startsWith("__zod")),
      ]);
      const before = state();
      (await import("benchgate")).createBenchgate();
      await import("benchgate/kit");
      await import("benchgate/testing");
      (await import("node:assert")).equal(state(), before);`;
    const folder = installed.project({ "import.mjs": script });
    const env = { HOME: folder, BENCHGATE_HOME: join(folder, "home") };
    const before = readdirSync(folder);
    expect(await installed.sh("node import.mjs 2>&1", folder, { env })).toBe("");
    expect(readdirSync(folder)).toEqual(before);
  });

  // The manual's commands cover the agent.
  it.each(["adapter", "sandbox", "verifier", "check"])("writes a new %s whose test passes", async (kind) => {
    const test = "node --test --test-reporter=tap plugins/mine/index.test.mjs";
    const output = await installed.sh(`benchgate init plugin ${kind} mine; ${test}`, installed.project());
    expect(output).toMatch(/^# pass ([3-9]|\d\d)$/m);
  });

  it("writes a new stage whose test passes", async () => {
    const test = "node --test --test-reporter=tap plugins/mine/index.test.mjs";
    const output = await installed.sh(`benchgate init plugin stage mine; ${test}`, installed.project());
    expect(output).toMatch(/^# pass [1-9]/m);
  });

  it("writes a new CLI agent, whose test fetches the CLI and runs it against a scripted model", async () => {
    const output = await installed.sh(
      `benchgate init plugin cli-agent mine
      export npm_config_registry=$(npm config get registry) NODE_EXTRA_CA_CERTS=$(npm config get cafile | grep ^/)
      node --test --test-reporter=tap plugins/mine/index.test.mjs`,
      installed.project(),
    );
    expect(output).toMatch(/^# pass 2$/m);
  }, 300_000);

  it("writes the same files as the Nx generator", async () => {
    const folder = installed.project();
    await installed.sh("benchgate init plugin check mine", folder);
    symlinkSync(join(projectRoot, "node_modules"), join(source, "node_modules"));
    await sh("npm run generate -- check mine && node --test plugins/mine/index.test.mjs", source);
    for (const file of ["plugins/mine/index.ts", "plugins/mine/index.test.mjs"])
      expect(readFileSync(join(source, file), "utf8")).toBe(readFileSync(join(folder, file), "utf8"));
  });
});
