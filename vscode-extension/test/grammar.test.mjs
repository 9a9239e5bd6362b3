// The TextMate grammar, run by the engine that VS Code uses.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const read = (path) => readFileSync(new URL(path, import.meta.url));
await oniguruma.loadWASM(read("../node_modules/vscode-oniguruma/release/onig.wasm"));
const grammar = await new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => JSON.parse(read("../syntaxes/mlir.tmLanguage.json")),
}).loadGrammar("source.mlir-lens");

function scopeOf(line, text) {
  const { tokens } = grammar.tokenizeLine(line, textmate.INITIAL);
  const start = line.indexOf(text);
  const token = tokens.find((token) => token.startIndex <= start && start < token.endIndex);
  assert.ok(start + text.length <= token.endIndex, "it is split into several tokens");
  return token.scopes.at(-1).replace(/\.mlir$/, "");
}

for (const [line, text, scope] of [
  ["%a = my.op %b#1", "%b#1", "variable.other.value"],
  ["%a = my.op %b#1", "my.op", "support.function.operation"],
  ['%a = "my.op"(%b)', '"my.op"', "support.function.operation"],
  ['loc("a.mlir":1:2)', "a.mlir", "string.quoted.double"],
  ["return %a", "return", "support.function.operation"],
  ["my.op returned", "returned", "source.mlir-lens"],
  ["cf.br ^bb1(%a : i32)", "^bb1", "entity.name.label"],
  ['call @"a b"()', '@"a b"', "entity.name.function"],
  ["memref<0x?x4xf32>", "0x?x4x", "constant.numeric.shape"],
  ["memref<0x?x4xf32>", "f32", "support.type"],
  ["vector<[4]xf8E4M3FN>", "f8E4M3FN", "support.type"],
  ["tensor<4xcomplex<f32>>", "complex", "support.type"],
  ["dense<0xFF> : i8", "0xFF", "constant.numeric"],
  ["arith.constant 1.5e-3 : f32", "1.5e-3", "constant.numeric"],
  ["{my.flag = true}", "my.flag", "entity.other.attribute-name"],
  ["%p : !llvm.ptr", "!llvm.ptr", "entity.name.type"],
  ["#map = affine_map<(d0) -> (d0)>", "#map", "variable.other.constant.attribute"],
  ['{s = "// no\\"comment"} %a', "%a", "variable.other.value"],
  ["// CHECK-NEXT: %a", "CHECK-NEXT:", "keyword.other.directive"],
  ["// CHECK-NEXT: %a", " %a", "comment.line.double-slash"],
]) {
  test(`${text} in ${line}`, () => assert.equal(scopeOf(line, text), scope));
}

test("an unclosed string ends with its line", () => {
  assert.equal(grammar.tokenizeLine('my.op "half', textmate.INITIAL).ruleStack.depth, 1);
});
