import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig } from "vitest/config";

const root = import.meta.dirname;
const { paths } = JSON.parse(readFileSync(resolve(root, "tsconfig.base.json"), "utf8")).compilerOptions;

export default defineConfig({
  resolve: {
    alias: {
      ...Object.fromEntries(Object.entries(paths).map(([name, [file]]) => [name, resolve(root, file)])),
      "#test": resolve(root, "test/support"),
    },
  },
  test: {
    include: ["{apps,libs,test}/**/*.test.ts"],
    globalSetup: ["test/support/global-build.ts"],
    setupFiles: ["test/support/scrub-environment.ts"],
    reporters: ["default", "./test/support/count-reporter.ts"],
    // Tests start real sandboxes and processes. These limits only catch hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
  },
});
