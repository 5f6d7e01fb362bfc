// A row of tabs that follows one part of the address.

import { address, go } from "./address.js";
import { el } from "./ui.js";

/** `titles` are by the part of the address that follows `base`. The first is the default. */
export function tabRow(view, base, titles) {
  const keys = Object.keys(titles);
  const tabs = keys.map((key) =>
    el("button.instant", { role: "tab", onclick: () => go(...base, key) }, titles[key]),
  );
  const mark = () => {
    const chosen = Math.max(keys.indexOf(address()[base.length]), 0);
    tabs.forEach((tab, index) => {
      tab.ariaSelected = index === chosen;
      tab.tabIndex = index === chosen ? 0 : -1;
    });
  };
  const onkeydown = ({ key, target }) => {
    const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = (tabs.indexOf(target) + step) % tabs.length;
    go(...base, keys[next]);
    tabs[next].focus();
  };
  view.on("address", mark);
  mark();
  return el("div.tabs", { role: "tablist", onkeydown }, tabs);
}
