// A list to choose from, above a view of the chosen item.

import { el, fill, refresher, render } from "./ui.js";

/**
 * `list()` gives the names, and `none` is shown while there are none. `view(name, node)` fills a
 * node with one item, and returns a function that updates it. Another choice gets a new node at
 * once, so no button or late reply of one item is ever seen under another's name.
 */
export function mountPicker(root, { label, list, view, none }) {
  const select = el("select", { "aria-label": label, onchange: () => choose(select.value) });
  let chosen, update;
  let node = el("div");
  const body = el("div.picker", select, node);

  const refresh = refresher(async () => {
    if (root.hidden) return;
    const before = chosen;
    const names = await list();
    if (chosen !== before) return; // another refresh follows
    render(select, names, () => names.map((value) => el("option", { value }, value)));
    const shown = names.length ? body : none;
    if (root.firstChild !== shown) fill(root, shown);
    if (!names.includes(chosen)) show(names[0]);
    select.value = chosen;
    await update?.();
  });

  function show(name) {
    chosen = select.value = name;
    node.replaceWith((node = el("div")));
    update = name === undefined ? null : view(name, node);
  }

  function choose(name) {
    if (name !== chosen) show(name);
    return refresh();
  }

  root.addEventListener("shown", refresh);
  return { refresh, choose };
}
