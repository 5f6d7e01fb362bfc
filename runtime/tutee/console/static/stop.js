// The Stop button and its key.

import { stop } from "./connection.js";
import { notify } from "./notice.js";
import { $ } from "./ui.js";

export function mountStop() {
  const press = () =>
    stop().catch(() => notify("Stop did not reach the robot. Use its own stop.", { bad: true }));
  $("#stop").onpointerdown = press;
  $("#stop").onclick = ({ detail }) => detail || press(); // a key or a screen reader has no pointer
  addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && press(), true);
  visualViewport.onresize = visualViewport.onscroll = followViewport;
}

/** Pinching and on-screen keyboards leave only a part of the page in view. Stop stays in it. */
function followViewport() {
  const { offsetLeft, offsetTop, height, scale } = visualViewport;
  document.body.style.setProperty("--height", `${height * scale}px`);
  document.body.style.top = scale === 1 ? `${offsetTop}px` : "";
  $("#stop-layer").style.transform =
    `translate(${offsetLeft}px, ${offsetTop}px) scale(${1 / scale})`;
}
