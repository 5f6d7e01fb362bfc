// The two rings: a simulated hand on the tool, and a handle on the thing that is chosen.

import { guide } from "../arm.js";
import { command, live, on } from "../connection.js";
import { refresher } from "../notice.js";
import { reporting } from "../ui.js";
import * as g from "./geometry.js";

const KEY_STEP = 12; // pixels
const KEYS = {
  ArrowLeft: [-1, 0, 0],
  ArrowRight: [1, 0, 0],
  ArrowUp: [0, -1, 0],
  ArrowDown: [0, 1, 0],
  PageUp: [0, 0, 1],
  PageDown: [0, 0, -1],
};
const TURN = 1 / 100; // radians for a pixel
const HOLD_TIME = 1; // seconds for which the hand holds on after its last move

/**
 * Makes a drag of each press of the pointer, and of each key. `grab(event)` begins one, and gives
 * its `move(pixels)` and perhaps a `release()`. Pixels are right, down and away, from the start.
 * A stop ends the drag, even if the pointer or the key stays down.
 */
function mountHandle(handle, grab) {
  let drag, from;
  on("stop", () => (drag = null));
  handle.onpointerdown = (event) => {
    handle.setPointerCapture(event.pointerId);
    [drag, from] = [grab(event), event];
  };
  handle.onpointermove = reporting(({ pointerId, x, y }) => {
    if (handle.hasPointerCapture(pointerId)) return drag?.move([x - from.x, y - from.y, 0]);
  });
  handle.onpointerup = reporting(() => drag?.release?.());
  handle.onpointercancel = () => drag?.cancel?.();
  handle.onkeydown = reporting(async (event) => {
    if (!KEYS[event.key]) return;
    event.preventDefault();
    if (event.repeat && !drag) return;
    const pressed = (drag = grab(event));
    await pressed.move(g.scale(KEYS[event.key], KEY_STEP));
    await pressed.release?.();
  });
}

/** The ring moves the tool, or turns it while Shift is down or `viewer.turns` is set. */
export function mountHand(handle, camera, viewer) {
  let held = null;

  // One push is on its way at a time, so a slow link skips places and never lags behind.
  const push = refresher(async () => {
    const hand = held;
    await hand?.guided;
    if (!hand?.target || hand !== held) return;
    hand.q = viewer.chain.inverse(hand.q, hand.target, 40);
    await command("sim.push", { positions: hand.q, seconds: HOLD_TIME }).catch((error) => {
      held = null;
      if (error.code !== "stopped") throw error;
    });
  });

  function moved({ at: start, rotation }, pixels) {
    const at = g.add(start, camera.offset(start, pixels));
    at[2] = Math.max(at[2], (live.world?.lower[2] ?? 0) + 0.015 * viewer.chain.reach);
    const far = g.length(at) / viewer.chain.reach;
    return { at: far > 1 ? g.scale(at, 1 / far) : at, rotation };
  }

  /** As a trackball turns. Along the line of sight, it rolls. */
  function turned({ at, rotation }, [right, down, away]) {
    const axis = camera.direction([down, -right, away]);
    const turn = g.axisAngle(g.unit(axis), TURN * g.length(axis));
    return { at, rotation: g.multiply(turn, rotation), isTurn: true };
  }

  on("stop", () => (held = null));
  mountHandle(handle, ({ shiftKey, repeat }) => {
    const q = live.status.robot.positions;
    const { tool } = viewer.chain.forward(q);
    // A key that is still down does not take hold again after another client's stop.
    const hand = (held = { q, guided: repeat ? (held?.guided ?? false) : undefined });
    const aim = shiftKey || viewer.turns ? turned : moved;
    return {
      move(pixels) {
        if (hand !== held) return;
        hand.target = aim(tool, pixels);
        // Not before the first move, since the ring may have slid under a tap.
        hand.guided ??= live.status.state === "holding" && reporting(guide)();
        return push();
      },
    };
  });
}

/**
 * The thing slides on the level, or rises with Shift or Page Up. `show(offset)` draws where it
 * would go, and `chosen()` gives it, with its place `at` and the `moveTo` that puts it there.
 */
export function mountThingHandle(handle, camera, chosen, show) {
  mountHandle(handle, ({ shiftKey }) => {
    const { at, moveTo } = chosen();
    let offset;
    return {
      move([right, down, up]) {
        show((offset = camera.levelOffset(at, shiftKey ? [0, 0, -down] : [right, down, up])));
      },
      async release() {
        show(null);
        if (offset) await moveTo(g.add(at, offset));
      },
      cancel: () => show(null),
    };
  });
  on("stop", () => show(null));
}
