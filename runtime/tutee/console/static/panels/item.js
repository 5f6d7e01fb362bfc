// What the pages of a skill, a plan and a task have in common.

import { go, href } from "../address.js";
import { command } from "../connection.js";
import { notifyRemoved } from "../history.js";
import { button, el, empty, fill, heading } from "../ui.js";

/** Removes the item by `method`, and returns to its list, where a notice offers Undo. */
export const removeButton = (tab, name, method, params) =>
  button(
    "Remove",
    async () => {
      await command(method, params);
      go(tab);
      await notifyRemoved(name);
    },
    ".quiet",
  );

/**
 * Fills the view with `parts`, and keeps them up to date with `work`, as `view.follow` does.
 * While the daemon knows no such item, the page says so and offers nothing.
 */
export function followItem(view, { tab, name, topics, parts }, work) {
  const page = el("div.stack", parts);
  const gone = el("div.stack", { hidden: true });
  fill(gone, heading(name, href(tab)), empty("Not here", "It has been removed or renamed."));
  fill(view.node, page, gone);
  const show = (exists) => {
    if (page.hidden === exists) [page.hidden, gone.hidden] = [!exists, exists];
  };
  return view.follow(topics, async () => {
    try {
      await work();
      show(true);
    } catch (error) {
      if (!error.code?.startsWith("unknown_")) throw error;
      show(false);
      view.draw({ path: null, route: null, others: [], ghost: null, blocked: null });
    }
  });
}
