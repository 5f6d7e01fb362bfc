import { connect, on } from "./connection.js";
import { mountGuard } from "./guard.js";
import { mountLastAction } from "./last-action.js";
import { mountNotice } from "./notice.js";
import panels from "./panels/index.js";
import { mountShowing } from "./panels/showing.js";
import { mountQuestions } from "./questions.js";
import { mountState } from "./state.js";
import { mountStop } from "./stop.js";
import { tabRow } from "./tabs.js";
import { mountToolbar } from "./toolbar.js";
import { $ } from "./ui.js";
import { View } from "./view.js";
import { mountViewer } from "./viewer/viewer.js";

function mountPanels() {
  const page = new View();
  const titles = Object.entries(panels).map(([tab, { title }]) => [tab, title]);
  $("nav").append(tabRow(page, [], Object.fromEntries(titles)));

  const choose = ([tab, item]) => (Object.hasOwn(panels, tab) ? [tab, item] : ["skills"]);
  const mount = (view, [tab, item]) => {
    const { title, mount, mountItem } = panels[tab];
    $("#panel").ariaLabel = title;
    if (item && mountItem) mountItem(view, item);
    else mount(view);
  };
  const first = new AbortController(); // a panel may count on `live.status`
  const begin = () => {
    first.abort();
    page.route($("#panel"), choose, mount);
  };
  on("connected", begin, first.signal);
}

connect();
mountStop();
mountGuard();
mountNotice();
mountState();
mountViewer();
mountToolbar();
mountQuestions();
mountShowing();
mountLastAction();
mountPanels();
