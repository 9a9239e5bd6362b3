/** Rewrites shown in the diff editor, from where they can be applied. */

import { posix } from "node:path";
import * as vscode from "vscode";
import { plain, remarks } from "./messages";
import { applyRewrite, type Rewrite } from "./transforms";

const SCHEME = "mlir-lens-preview";

export class Previews implements vscode.Disposable {
  // By the query of their URIs. Both sides are copies, so that later edits do not alter the diff.
  private readonly shown = new Map<string, { before: string; rewrite: Rewrite }>();
  private count = 0;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => {
        const preview = this.shown.get(uri.query);
        return (uri.authority === "before" ? preview?.before : preview?.rewrite.text) ?? "";
      },
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => {
      if (uri.scheme === SCHEME && !tabsOf(uri).length) this.shown.delete(uri.query);
    }),
  );

  async open(rewrite: Rewrite): Promise<void> {
    const { document, verdict } = rewrite;
    // The clock keeps it apart from a tab that was restored from an earlier window.
    const query = [Date.now(), this.count++].join("-");
    this.shown.set(query, { before: document.getText(), rewrite });
    // The suffix gives an untitled document's copies their colours.
    const path = `/${posix.basename(document.uri.path, ".mlir")}.mlir`;
    const side = (authority: string) => vscode.Uri.from({ scheme: SCHEME, authority, path, query });
    const title = plain(verdict.title);
    const after = side("after");
    await vscode.commands.executeCommand("vscode.diff", side("before"), after, title, {
      preview: false,
    });
    void this.offerToApply(after, `${title}. ${remarks(verdict)}`);
  }

  async apply(uri = vscode.window.activeTextEditor?.document.uri): Promise<void> {
    const preview = uri && this.shown.get(uri.query);
    if (!preview) throw new Error("This preview is no longer valid. Choose the transform again.");
    await applyRewrite(preview.rewrite);
    await this.close(uri);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async offerToApply(uri: vscode.Uri, message: string): Promise<void> {
    const choice = await vscode.window.showInformationMessage(message, "Apply", "Discard");
    if (choice === "Apply") await vscode.commands.executeCommand("mlirLens.applyPreview", uri);
    if (choice === "Discard") await this.close(uri);
  }

  private async close(uri: vscode.Uri): Promise<void> {
    this.shown.delete(uri.query);
    await vscode.window.tabGroups.close(tabsOf(uri));
  }
}

function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .filter(
      ({ input }) =>
        input instanceof vscode.TabInputTextDiff &&
        input.modified.scheme === SCHEME &&
        input.modified.query === uri.query,
    );
}
