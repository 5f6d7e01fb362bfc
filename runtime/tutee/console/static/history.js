// Undo and redo. Each button stands beside the one change that it reverses, and sends its id.

import { query } from "./connection.js";
import { dotted, sentence } from "./format.js";
import { act, notify } from "./notice.js";
import { button, el, render } from "./ui.js";

/** The latest changes that can be undone and redone, to one `subject` or to any. */
export function changeRows(view, subject) {
  const node = el("div.changes");
  view.follow("change", async () => {
    const standing = (await query("history.list", { subject })).filter(({ undone }) => !undone);
    const toUndo = standing.find(({ kind }) => kind !== "undo" && kind !== "redo");
    const toRedo = standing.find(({ kind, id }) => kind === "undo" && id > (toUndo?.id ?? 0));
    render(node, [toUndo, toRedo], () => [
      toUndo && row(toUndo, undoButton(toUndo)),
      toRedo && row(toRedo, reversing("Redo", "history.redo", "Redid", toRedo)),
    ]);
  });
  return node;
}

/** Acknowledges that `subject` has just been removed, and offers to bring it back. */
export async function notifyRemoved(subject) {
  const removal = (await query("history.list", { subject })).find(({ kind }) => kind === "remove");
  notify(`Removed ${subject}.`, { action: removal && undoButton(removal) });
}

const row = ({ summary, teacher }, action) =>
  el("div.row", el("p.grow.muted", dotted(sentence(summary), teacher)), action);

const undoButton = (change) => reversing("Undo", "history.undo", "Undid", change);

const reversing = (label, method, did, { id }) =>
  button(label, () => act(method, { change: id }, ({ change }) => `${did}: ${change}.`), ".quiet");
