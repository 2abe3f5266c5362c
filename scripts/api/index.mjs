// Writes api/*.d.ts: the package's type declarations, which are also the report of its public API.
// With --check, it fails if they are stale. They are committed so that no install needs a compiler.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { format, resolveConfig } from "prettier";
import ts from "typescript";
import { allowingUndefined, hiddenTypes } from "./nameable.mjs";
import { plainTypes } from "./plain-types.mjs";
import { importingFromIndex } from "./shared.mjs";

const root = join(import.meta.dirname, "../..");
const ENTRIES = {
  index: "libs/platform/src/library.ts",
  kit: "libs/kit/src/index.ts",
  testing: "libs/testing/src/index.ts",
};
const MAY_IMPORT = /^(node:.*|@standard-schema\/spec|\.\/index\.js)$/;
const HEADER = `// The public API of benchgate. \`npm run api\` writes this file from the source.
/// <reference types="node" />
`;

const { compilerOptions } = JSON.parse(readFileSync(join(root, "tsconfig.base.json"), "utf8"));
mkdirSync(join(root, "tmp"), { recursive: true });
const scratch = mkdtempSync(join(root, "tmp/api-"));
const emitted = (source) => join(scratch, relative(root, source)).replace(/\.ts$/, "");

function emitDeclarations() {
  const { options } = ts.convertCompilerOptionsFromJson(compilerOptions, root);
  const program = ts.createProgram(
    Object.values(ENTRIES).map((entry) => join(root, entry)),
    {
      ...options,
      ...{
        pathsBasePath: root,
        rootDir: root,
        outDir: scratch,
        typeRoots: [join(root, "node_modules/@types")],
      },
      ...{ noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true, stripInternal: true },
    },
  );
  program.emit();
  const own = program.getSourceFiles().filter(({ fileName }) => !fileName.includes("/node_modules/"));
  const pathOf = ({ fileName }) => `own/${relative(root, fileName).replace(/\.ts$/, ".js")}`;
  for (const { file, name, text } of plainTypes(program, own, pathOf)) {
    const path = `${emitted(file.fileName)}.d.ts`;
    const inferred = new RegExp(`type ${name} = z\\.\\w+<[^;]*>;`);
    const declaration = text.startsWith("{") && text.endsWith("}") && !text.includes("} | {");
    const plain = declaration ? `interface ${name} ${text}` : `type ${name} = ${text};`;
    const near = (target) => `./${relative(dirname(path), join(scratch, target))}`;
    const linked = plain.replace(/import\("own\/([^"]+)"\)/g, (_, target) => `import("${near(target)}")`);
    writeFileSync(
      path,
      readFileSync(path, "utf8").replace(inferred, () => linked),
    );
  }
}

/** One file for an entry. */
function rollUp(entry, paths) {
  const [main, output] = [`${emitted(join(root, entry))}.d.ts`, join(scratch, "rolled-up.d.ts")];
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: join(root, "package.json"),
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: main,
      newlineKind: "lf",
      compiler: { overrideTsconfig: { compilerOptions: { ...compilerOptions, paths }, files: [main] } },
      dtsRollup: { enabled: true, untrimmedFilePath: output },
    },
  });
  Extractor.invoke(config, { localBuild: true, messageCallback: (message) => (message.handled = true) });
  return readFileSync(output, "utf8");
}

async function tidy(text, filepath) {
  const source =
    HEADER + text.replace(/^\/\/\/ <reference .*\n/gm, "").replace(/declare (?=interface|type)/g, "");
  return format(allowingUndefined(source), { ...(await resolveConfig(filepath)), filepath });
}

function problemsOf(text) {
  const imports = [...text.matchAll(/^import .*"(.+)";$/gm)].filter(([, from]) => !MAY_IMPORT.test(from));
  return [
    ...imports.map(
      ([line]) => `would need \`${line}\`. Name the type as \`type X = z.infer<…>\`, or write it out.`,
    ),
    ...hiddenTypes(text).map((name) => `uses ${name}. Export it from its entry.`),
  ];
}

try {
  emitDeclarations();
  const paths = Object.entries(compilerOptions.paths).map(([name, [file]]) => [
    name,
    [`${emitted(join(root, file))}.d.ts`],
  ]);
  const rolledUp = (entry) => rollUp(entry, Object.fromEntries(paths));
  const index = rolledUp(ENTRIES.index);
  for (const [name, entry] of Object.entries(ENTRIES)) {
    const text = name === "index" ? index : importingFromIndex(rolledUp(entry), index);
    const file = join(root, `api/${name}.d.ts`);
    const fresh = await tidy(text, file);
    const problems = problemsOf(fresh);
    if (!process.argv.includes("--check")) writeFileSync(file, fresh);
    else if (!existsSync(file) || readFileSync(file, "utf8") !== fresh)
      problems.push("is stale. Run npm run api, and review what changes: it is public.");
    for (const problem of problems) console.error(`api/${name}.d.ts ${problem}`);
    if (problems.length > 0) process.exitCode = 1;
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
