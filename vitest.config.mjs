import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/run/longest-first.ts";

const root = import.meta.dirname;
const { paths } = JSON.parse(readFileSync(resolve(root, "tsconfig.base.json"), "utf8")).compilerOptions;
const alias = {
  ...Object.fromEntries(Object.entries(paths).map(([name, [file]]) => [name, resolve(root, file)])),
  "#test": resolve(root, "test/support"),
};

const all = ["{apps,libs,scripts,tools}/**/*.test.ts"];
const e2e = ["{apps,libs,scripts,tools}/**/*.e2e.test.ts", "test/e2e/**/*.test.ts"];
const long = ["{apps,libs,test}/**/*.long.test.ts"];
const globalSetup = ["test/support/run/global-build.ts"];

const project = (settings) => ({
  resolve: { alias },
  test: {
    setupFiles: ["test/support/run/scrub-environment.ts"],
    // Tests start real sandboxes and processes. These limits only catch hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    ...settings,
  },
});

export default defineConfig({
  test: {
    reporters: ["default", "./test/support/run/count-reporter.ts"],
    sequence: { sequencer: LongestFirst },
    // Two for each core of a small machine, as tests often wait for a process or a timer.
    maxWorkers: 4,
    projects: [
      project({ name: "e2e", include: e2e, exclude: long, globalSetup }),
      project({ name: "long", include: long, globalSetup }),
      // These files share their workers, which then load each module once.
      project({ name: "quick", include: all, exclude: [...e2e, ...long], isolate: false }),
    ],
  },
});
