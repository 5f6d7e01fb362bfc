// Undo and redo. Each button stands beside the one change that it reverses, and sends its id.

import { command, query } from "./connection.js";
import { button, el, notify, sentence } from "./ui.js";

/** The latest changes that can be undone and redone, to one `subject` or to any. */
export async function latestChanges(subject) {
  const standing = (await query("history.list", { subject })).filter(({ undone }) => !undone);
  const toUndo = standing.find(({ kind }) => kind !== "undo" && kind !== "redo");
  const toRedo = standing.find(({ kind, id }) => kind === "undo" && id > (toUndo?.id ?? 0));
  return { toUndo, toRedo };
}

export const undoButton = (change, label = "Undo") => reversing(label, "undo", "Undid", change);
export const redoButton = (change) => reversing("Redo", "redo", "Redid", change);

export function changeRow({ summary, teacher }, action) {
  return el("div.row", el("p.grow.muted", sentence(summary), teacher && ` · ${teacher}`), action);
}

function reversing(label, verb, did, { id }) {
  return button(label, async () => {
    notify(`${did}: ${(await command(`history.${verb}`, { change: id })).change}.`);
  });
}
