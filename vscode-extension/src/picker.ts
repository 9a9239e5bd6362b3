/** Choosing a transform and its options. Escape cancels at any step. */

import * as vscode from "vscode";
import { messageOf, plain, remarks } from "./messages";
import { previewRequest, transformsRequest } from "./protocol";
import type { Offer, Option, Place, Target } from "./protocol";
import type { Server } from "./server";
import { showRefusal } from "./transforms";

// It describes the target machine, so it is a setting and not a choice to make each time.
const NEVER_ASKED = "indexBitwidth";

/** Among the transforms at `place`, or else at the cursor or in the selection. */
export async function chooseTransform(server: Server, place?: Place): Promise<Target | undefined> {
  const client = await server.connection();
  const editor = vscode.window.activeTextEditor;
  if (!place && editor) {
    const { selection, document } = editor;
    const convert = client.code2ProtocolConverter;
    place = {
      textDocument: convert.asTextDocumentIdentifier(document),
      ...(selection.isEmpty
        ? { position: convert.asPosition(selection.active) }
        : { range: convert.asRange(selection) }),
    };
  }
  const offers = place && (await client.sendRequest(transformsRequest, place));
  if (!offers?.length) {
    void vscode.window.showInformationMessage(
      "No transform applies here. Try an allocation, a use of its buffer, or a function.",
    );
    return undefined;
  }
  const offer = await chooseOffer(offers);
  if (!offer) return undefined;
  const options = offer.options.filter(({ name }) => name !== NEVER_ASKED);
  if (offer.refusal) {
    const buttons = options.length ? ["Change Options"] : [];
    if (!(await showRefusal(offer, offer.target, ...buttons))) return undefined;
  }
  return chooseOptions(server, offer.target, options);
}

async function chooseOffer(offers: Offer[]): Promise<Offer | undefined> {
  const possibleFirst = [...offers].sort((a, b) => Number(!!a.refusal) - Number(!!b.refusal));
  const items = possibleFirst.map((offer) => ({
    offer,
    label: `$(${iconOf(offer)}) ${plain(offer.title)}`,
    description: `${offer.target.name}, line ${String(offer.target.position.line + 1)}`,
    detail: remarks(offer),
  }));
  const options = { placeHolder: "Choose a transform to preview", matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, options))?.offer;
}

function iconOf({ refusal, assumptions }: Offer): string {
  if (refusal) return "circle-slash";
  return assumptions.length ? "warning" : "wand";
}

/** A single option is asked for at once; several are listed, to change any of them. */
async function chooseOptions(
  server: Server,
  initial: Target,
  options: Option[],
): Promise<Target | undefined> {
  const [first, second] = options;
  if (!first) return initial;
  if (!second) return ask(server, initial, first);
  let target: Target | undefined = initial;
  while (target) {
    const chosen: Target["options"] = target.options;
    const items: (vscode.QuickPickItem & { option?: Option })[] = options.map((option) => ({
      option,
      label: `${option.name}: ${String(chosen?.[option.name] ?? option.value)}`,
      description: plain(option.description),
    }));
    items.unshift({ label: "$(diff) Preview" });
    const item = await vscode.window.showQuickPick(items, {
      placeHolder: "Preview, or change an option",
    });
    if (!item?.option) return item && target;
    target = await ask(server, target, item.option);
  }
  return undefined;
}

/** The target with the user's value for the option. */
async function ask(server: Server, target: Target, option: Option): Promise<Target | undefined> {
  const current = target.options?.[option.name] ?? option.value;
  const prompt = plain(option.description);
  const withAnswer = (answer: string): Target => {
    const value = option.type === "boolean" ? answer === "true" : Number(answer);
    return { ...target, options: { ...target.options, [option.name]: value } };
  };
  const answer = await (option.type === "boolean"
    ? vscode.window.showQuickPick([current, !current].map(String), {
        title: option.name,
        placeHolder: prompt,
      })
    : vscode.window.showInputBox({
        title: option.name,
        prompt,
        value: String(current),
        validateInput: (text) =>
          /^\s*\d+\s*$/.test(text) ? objection(server, withAnswer(text)) : "Enter a whole number.",
      }));
  return answer === undefined ? undefined : withAnswer(answer);
}

/** The server knows each option's range. A refusal only warns, as another option may lift it. */
async function objection(
  server: Server,
  target: Target,
): Promise<vscode.InputBoxValidationMessage | undefined> {
  const { Error, Warning } = vscode.InputBoxValidationSeverity;
  try {
    const preview = await (await server.connection()).sendRequest(previewRequest, target);
    return preview.refusal ? { message: remarks(preview), severity: Warning } : undefined;
  } catch (error) {
    return { message: plain(messageOf(error)), severity: Error };
  }
}
