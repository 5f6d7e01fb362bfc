// In simulation, the pointer is a hand on the tool.

import { command, live, on } from "../connection.js";
import { guide } from "../toolbar.js";
import { refresher, reporting } from "../ui.js";
import * as g from "./geometry.js";

const KEY_STEP = 12; // pixels
const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HOLD_TIME = 1; // seconds for which the hand holds on after its last move

export function mountDrag(handle, camera, viewer) {
  let drag = null;

  function begin(pointer) {
    const q = live.status.robot.positions;
    drag = { q, pointer, tool: viewer.chain.forward(q).tool };
  }

  // One push is on its way at a time, so a slow link skips places and never lags behind.
  const push = refresher(async () => {
    const held = drag;
    await held?.guided;
    if (!held || held !== drag) return;
    held.q = viewer.chain.inverse(held.q, held.target, 40);
    await command("sim.push", { positions: held.q, seconds: HOLD_TIME }).catch((error) => {
      drag = null;
      if (error.code !== "stopped") throw error;
    });
  });

  function move(right, down) {
    const at = camera.shift(drag.tool.at, right, down);
    at[2] = Math.max(at[2], (live.world?.lower[2] ?? 0) + 0.02 * viewer.chain.reach);
    const far = g.length(at) / viewer.chain.reach;
    drag.target = { at: far > 1 ? g.scale(at, 1 / far) : at, rotation: drag.tool.rotation };
    // Not before the first move, since the ring may have slid under a tap.
    drag.guided ??= live.status.state === "holding" && reporting(guide)();
    return push();
  }

  on("stop", () => (drag = null));
  handle.onpointerdown = (event) => {
    handle.setPointerCapture(event.pointerId);
    begin(event);
  };
  handle.onpointermove = (event) => {
    if (!handle.hasPointerCapture(event.pointerId) || !drag?.pointer) return;
    move(event.x - drag.pointer.x, event.y - drag.pointer.y);
  };
  handle.onkeydown = reporting((event) => {
    if (!KEYS[event.key]) return;
    event.preventDefault();
    if (event.repeat && !drag) return; // a key that was held through a stop
    const guided = event.repeat ? drag.guided : undefined;
    begin(null);
    drag.guided = guided;
    return move(...KEYS[event.key].map((step) => KEY_STEP * step));
  });
}
