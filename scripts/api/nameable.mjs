// What a consumer's strict compiler needs of the rolled-up declarations.
import ts from "typescript";

/** Declarations that are only parts of others, and that no value has as its type. */
const ONLY_PARTS = [
  "BenchmarkOptions",
  "Define",
  "FleetCallOptions",
  "JobOptions",
  "PaidRequest",
  "Selection",
  "Variable",
];
const INPUT = /(Options|Request|Subject|Selection)$/;

/** A consumer who emits declarations has to be able to name every type that a value can have. These are not exported. */
export function hiddenTypes(text) {
  const hidden = [...text.matchAll(/^(?:interface|type) (\w+)/gm)].map(([, name]) => name);
  return hidden.filter((name) => !ONLY_PARTS.includes(name));
}

/** An option that is `undefined` counts as left out, which `exactOptionalPropertyTypes` has to be told. */
export function allowingUndefined(text) {
  const file = ts.createSourceFile("api.d.ts", text, ts.ScriptTarget.Latest);
  const types = [];
  const visit = (node) => {
    if (ts.isPropertySignature(node) && node.questionToken) types.push(node.type);
    else ts.forEachChild(node, visit);
  };
  for (const node of file.statements)
    if (ts.isInterfaceDeclaration(node) && INPUT.test(node.name.text)) visit(node);
  return types.reduceRight(
    (rest, { pos, end }) => `${rest.slice(0, pos)}(${rest.slice(pos, end)}) | undefined${rest.slice(end)}`,
    text,
  );
}
