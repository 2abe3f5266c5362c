import js from "@eslint/js";
import nx from "@nx/eslint-plugin";
import { defineConfig } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

/** What each project's source may import: only projects above it in this list. docs/architecture.md gives the reasons. */
const mayImport = {
  task: "",
  registry: "task",
  config: "task",
  downloads: "task registry",
  kit: "task registry downloads",
  checks: "task registry",
  sandbox: "task registry kit",
  verifier: "task registry kit",
  agents: "task registry kit",
  adapters: "task registry kit",
  network: "task registry downloads",
  gateway: "task registry kit",
  "git-runner": "task registry downloads",
  trial: "task registry config kit",
  store: "task registry config trial",
  runner: "task registry config trial store",
  lint: "task registry config runner",
  audit: "task registry config trial store runner lint",
  parity: "task registry config downloads trial runner",
  "job-file": "task registry config git-runner trial store runner lint parity",
  trust: "task registry config git-runner runner job-file",
  gate: "task registry config git-runner trial store runner lint audit job-file",
  fleet: "task registry config kit trial store runner audit",
  remote: "task registry config downloads runner job-file gate",
  report: "task",
  github: "task report",
  platform:
    "task registry config kit checks sandbox verifier agents adapters network gateway git-runner trial store runner lint audit parity job-file trust gate fleet remote report",
  testing: "task registry kit platform",
  action: "task gate report github platform",
  cli: "task config job-file remote report platform",
};

const depConstraints = Object.entries(mayImport).map(([project, allowed]) => ({
  sourceTag: `scope:${project}`,
  onlyDependOnLibsWithTags: allowed
    .split(" ")
    .filter(Boolean)
    .map((name) => `scope:${name}`),
}));

const tests = ["**/*.test.ts", "**/test/**"];

export default defineConfig(
  { ignores: ["api", "dist", "tmp", "jobs", ".nx"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["**/*.ts"], extends: [tseslint.configs.strict] },
  {
    files: ["{apps,libs}/*/src/**/*.ts"],
    ignores: tests,
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: {
      // Nx lints one project at a time, and names its smaller program.
      parserOptions: {
        project: process.env.LINT_TSCONFIG ?? "tsconfig.lint.json",
        tsconfigRootDir: import.meta.dirname,
      },
    },
    plugins: { "@nx": nx },
    rules: {
      // A file that loads on first use may import plainly what its entry imports lazily.
      "@nx/enforce-module-boundaries": [
        "error",
        { depConstraints, checkDynamicDependenciesExceptions: [".*"] },
      ],
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "max-lines": ["error", { max: 300, skipBlankLines: true, skipComments: true }],
    },
  },
  { files: tests, rules: { "@typescript-eslint/no-non-null-assertion": "off" } },
  {
    files: ["**/*.test.ts"],
    ignores: ["**/*.{e2e,long}.test.ts", "test/e2e/**"],
    rules: {
      "no-restricted-properties": [
        "error",
        {
          object: "vi",
          property: "mock",
          message: "Quick tests share their modules. Name this file *.e2e.test.ts.",
        },
      ],
    },
  },
);
