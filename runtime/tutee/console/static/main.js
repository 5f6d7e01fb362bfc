import { connect } from "./connection.js";
import { mountGuard } from "./guard.js";
import { mountLastAction } from "./last-action.js";
import panels from "./panels/index.js";
import { mountQuestions } from "./questions.js";
import { mountState } from "./state.js";
import { mountStop } from "./stop.js";
import { mountToolbar } from "./toolbar.js";
import { $, el } from "./ui.js";
import { mountViewer } from "./viewer/viewer.js";

function mountPanels() {
  const tabs = panels.map(({ title, mount }, index) => {
    const tab = el("button.instant", { role: "tab", onclick: () => choose(index) }, title);
    const root = el("section", { role: "tabpanel", "aria-label": title, hidden: true });
    $("nav").append(tab);
    $("#panels").append(root);
    mount(root);
    return { tab, root };
  });

  function choose(chosen) {
    tabs.forEach(({ tab, root }, index) => {
      tab.ariaSelected = index === chosen;
      tab.tabIndex = index === chosen ? 0 : -1;
      root.hidden = index !== chosen;
    });
    tabs[chosen].root.dispatchEvent(new Event("shown"));
  }

  $("nav").onkeydown = ({ key, target }) => {
    const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = (tabs.findIndex(({ tab }) => tab === target) + step) % tabs.length;
    choose(next);
    tabs[next].tab.focus();
  };
  choose(0);
}

connect();
mountStop();
mountGuard();
mountState();
mountViewer();
mountToolbar();
mountQuestions();
mountLastAction();
mountPanels();
