// Built-in plugins have no privileges: of benchgate's other libraries they import only what an outside plugin can.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import ts from "typescript";
import { expect, it } from "vitest";
import { projectRoot } from "#test/cli";

const LIBRARIES = ["agents", "adapters", "checks", "sandbox", "verifier"];
const ENTRIES = ["libs/platform/src/library.ts", "libs/kit/src/index.ts"].map((path) =>
  join(projectRoot, path),
);

/** Without tests, and without the `module.ts` that puts the plugin in benchgate's container. */
function sourcesOf(library: string) {
  const folder = join(projectRoot, "libs", library, "src");
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts") && !path.endsWith(".test.ts") && path !== "module.ts")
    .map((path) => join(folder, path));
}

/** `texts` stand in for files. */
function programOf(files: string[], texts: Record<string, string>) {
  const { compilerOptions } = JSON.parse(readFileSync(join(projectRoot, "tsconfig.base.json"), "utf8"));
  const { options } = ts.convertCompilerOptionsFromJson(compilerOptions, projectRoot);
  const settings = { ...options, pathsBasePath: projectRoot, types: [], noLib: true };
  const host = ts.createCompilerHost(settings, true);
  host.readFile = (path) =>
    path.includes("/node_modules/") ? undefined : (texts[path] ?? ts.sys.readFile(path));
  return ts.createProgram([...ENTRIES, ...files], settings, host);
}

/** Each as `FILE: NAME`. The name of a whole module, whose members cannot be followed, is its specifier. */
function privateImports(files: string[], texts: Record<string, string> = {}) {
  const program = programOf(files, texts);
  const checker = program.getTypeChecker();
  const original = (symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const modules = ENTRIES.map((entry) => checker.getSymbolAtLocation(program.getSourceFile(entry)));
  const published = new Set(
    modules.flatMap((entry) => [entry, ...checker.getExportsOfModule(entry).map(original)]),
  );
  const libraryOf = (path: string) => relative(projectRoot, path).split("/")[1];

  return files.flatMap((file) =>
    // Every module that a file names: in an import or an export, in import(), and in a type.
    program.getSourceFile(file).imports.flatMap((specifier) => {
      const from = checker.getSymbolAtLocation(specifier)?.valueDeclaration?.fileName;
      const isOurs = from ? libraryOf(from) !== libraryOf(file) : specifier.text.startsWith("@benchgate/");
      if (!isOurs) return [];
      const { importClause, exportClause } = specifier.parent;
      const names = (importClause?.namedBindings ?? exportClause)?.elements?.map(({ name }) => name);
      return (names ?? [specifier])
        .filter((node) => !from || !published.has(original(checker.getSymbolAtLocation(node))))
        .map(({ text }) => `${relative(projectRoot, file)}: ${text}`);
    }),
  );
}

it("finds no import in a built-in plugin that benchgate or benchgate/kit does not export", () => {
  expect(privateImports(LIBRARIES.flatMap(sourcesOf))).toEqual([]);
});

it("finds a private name however it is imported", () => {
  const file = "libs/agents/src/privileged.ts";
  const text = `
    import { defineAgent, Registry, type Gateway, type Agent as Mine } from "@benchgate/registry";
    import { download, withNode as npmPackage } from "@benchgate/downloads";
    import { fillOnce } from "../../downloads/src/cache.js";
    import * as task from "@benchgate/task";
    export { tokens } from "@benchgate/registry";
    export * from "@benchgate/gateway";
    type Late = import("@benchgate/registry").Grant;
    await import("@benchgate/kit");
    await import("@benchgate/network");`;
  const path = join(projectRoot, file);
  expect(
    privateImports([path], { [path]: text })
      .map((found) => found.replace(`${file}: `, ""))
      .sort(),
  ).toEqual([
    ...["@benchgate/gateway", "@benchgate/network", "@benchgate/registry", "@benchgate/task"],
    // The published `tokens` is another value of the same name.
    ...["Gateway", "Registry", "fillOnce", "npmPackage", "tokens"],
  ]);
});
