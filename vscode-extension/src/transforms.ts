/** Asking the server for a rewrite, and applying it. */

import * as vscode from "vscode";
import { plain, remarks } from "./messages";
import { previewRequest, type Target, type Verdict } from "./protocol";
import type { Server } from "./server";

/** A transform's result for one version of a document. */
export interface Rewrite {
  verdict: Verdict;
  document: vscode.TextDocument;
  version: number;
  edits: vscode.TextEdit[];
  text: string;
}

/** Undefined if the transform is refused, which the user is told. */
export async function rewriteFor(server: Server, target: Target): Promise<Rewrite | undefined> {
  const client = await server.connection();
  const preview = await client.sendRequest(previewRequest, target);
  if (preview.edit === null || preview.text === null) {
    void showRefusal(preview, target);
    return undefined;
  }
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(target.uri));
  const edits = (await client.protocol2CodeConverter.asWorkspaceEdit(preview.edit)).get(
    document.uri,
  );
  return { verdict: preview, document, version: target.version, edits, text: preview.text };
}

/** All of it as one undo step, or nothing if the document has changed since. */
export async function applyRewrite({ document, version, edits }: Rewrite): Promise<void> {
  const column = vscode.window.visibleTextEditors.find((e) => e.document === document)?.viewColumn;
  const editor = await vscode.window.showTextDocument(document, column);
  const isApplied =
    editor.document === document &&
    document.version === version &&
    (await editor.edit((builder) => {
      for (const { range, newText } of edits) builder.replace(range, newText);
    }));
  if (!isApplied) throw new Error("Nothing was applied: the file has changed, or is read-only.");
}

/** Resolves to the button that was pressed, if it is one of `buttons`. */
export async function showRefusal(
  verdict: Verdict,
  target: Target,
  ...buttons: string[]
): Promise<string | undefined> {
  const message = `${plain(verdict.title)}. ${remarks(verdict)}`;
  const choice = await vscode.window.showWarningMessage(message, "Go to Cause", ...buttons);
  if (choice !== "Go to Cause" || !verdict.refusal) return choice;
  const { start, end } = verdict.refusal.range;
  const selection = new vscode.Range(start.line, start.character, end.line, end.character);
  await vscode.window.showTextDocument(vscode.Uri.parse(target.uri), { selection });
  return undefined;
}

/** VS Code decodes a command link twice, which also undoes the escapes of the URI in it. */
export function targetInLink(target: Target): Target {
  const open = vscode.workspace.textDocuments.map(({ uri }) => uri.toString());
  const uri = open.find((uri) => decodeURIComponent(uri) === target.uri);
  return { ...target, uri: uri ?? target.uri };
}
