// Reads paths from stdin. Prints path, line and name of each definition that TypeScript's parser sees, or !path.
const fs = require("fs");
const ts = require("typescript");

const isValue = (node) => node && (ts.isArrowFunction(node) || ts.isFunctionExpression(node) || ts.isClassExpression(node));

// binding returns the name that a function or class is assigned to.
function binding(value) {
  const owner = value.parent;
  if (ts.isVariableDeclaration(owner) || ts.isPropertyDeclaration(owner) || ts.isPropertyAssignment(owner)) return owner.name;
  const assigns = ts.isBinaryExpression(owner) && owner.operatorToken.kind === ts.SyntaxKind.EqualsToken;
  return assigns && ts.isPropertyAccessExpression(owner.left) ? owner.left.name : undefined;
}

function nameOf(node) {
  if (isValue(node)) return binding(node) ?? node.name;
  if (ts.isConstructorDeclaration(node)) return node.getChildren().find((child) => child.getText() === "constructor");
  if (ts.isAccessor(node)) return ts.isClassLike(node.parent) || ts.isObjectLiteralExpression(node.parent) ? node.name : undefined;
  if (ts.isModuleDeclaration(node)) return ts.isModuleDeclaration(node.parent) || node.name.text === "global" ? undefined : node.name;
  const kinds = [ts.isFunctionDeclaration, ts.isClassDeclaration, ts.isMethodDeclaration, ts.isInterfaceDeclaration, ts.isTypeAliasDeclaration, ts.isEnumDeclaration];
  return kinds.some((is) => is(node)) ? node.name : undefined;
}

for (const path of fs.readFileSync(0, "utf8").trim().split("\n")) {
  const file = ts.createSourceFile(path, fs.readFileSync(path, "utf8"), ts.ScriptTarget.Latest, true);
  const lines = [];
  const visit = (node) => {
    const name = nameOf(node);
    if (name && !ts.isComputedPropertyName(name)) {
      lines.push([path, file.getLineAndCharacterOfPosition(name.getStart()).line + 1, name.text ?? name.getText()].join("\t"));
    }
    ts.forEachChild(node, visit);
  };
  if (file.parseDiagnostics.length > 0) lines.push("!" + path);
  else visit(file);
  if (lines.length > 0) console.log(lines.join("\n"));
}
