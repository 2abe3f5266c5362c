// Each entry is rolled up alone. What it shares with `benchgate` is then imported from there, so that a type has one declaration.
import ts from "typescript";

function statementsOf(text) {
  const file = ts.createSourceFile("api.d.ts", text, ts.ScriptTarget.Latest, true);
  return file.statements.map((node) => ({
    name: (node.name ?? node.declarationList?.declarations[0].name)?.text,
    exported: Boolean(node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword)),
    body: node.getText().replace(/^export /, ""),
    text: node.getFullText(),
    node,
  }));
}

function namesIn(node, names) {
  if (ts.isIdentifier(node)) names.add(node.text);
  ts.forEachChild(node, (child) => void namesIn(child, names));
}

/** A roll-up, without the declarations that `index` has too. */
export function importingFromIndex(text, index) {
  const ofIndex = statementsOf(index);
  const twinOf = ({ name, body }) => name && ofIndex.find((other) => other.body === body);
  const statements = statementsOf(text);
  const own = statements.filter((statement) => !twinOf(statement));
  const shared = statements.filter(twinOf);

  const used = new Set();
  for (const { node } of own) if (!ts.isImportDeclaration(node)) namesIn(node, used);
  const imported = shared.filter(({ name }) => used.has(name));
  const hidden = imported.find((statement) => !twinOf(statement).exported);
  if (hidden) throw new Error(`Two entries use ${hidden.name}. Export it from benchgate.`);

  const isUsed = ({ node }) =>
    !ts.isImportDeclaration(node) ||
    node.importClause.namedBindings.elements.some(({ name }) => used.has(name.text));
  return [
    ...imported.map(({ name }) => `import type { ${name} } from "./index.js";\n`),
    ...own.filter(isUsed).map((statement) => statement.text),
    ...shared.filter(({ exported }) => exported).map(({ name }) => `\nexport { ${name} } from "./index.js";`),
  ].join("");
}
