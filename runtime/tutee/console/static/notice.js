// The message over the 3D view, which acknowledges an action or says why it failed.

import { command, on, watch } from "./connection.js";
import { $, el, fill, message } from "./ui.js";

const NOTICE_TIME = 7000; // milliseconds
const ABOUT_STATE = ["disabled", "fault", "guiding", "busy", "control_lost"]; // errors' codes

let timer;

/** An error goes when its cause does: the state that it was about, or the page that it was on. */
export function mountNotice() {
  const dismissError = () => $("#notice > .bad")?.remove();
  addEventListener("working", dismissError);
  addEventListener("failed", ({ detail }) => showError(detail));
  on("address", dismissError);
  on("run", ({ outcome }) => outcome === "running" && dismissError());
  watch(
    ({ state }) => state,
    () => ABOUT_STATE.includes($("#notice > .bad")?.dataset.code) && dismissError(),
  );
}

/** It fades, unless it is `bad` or has an `action`, which is a button. */
export function notify(text, { action, bad, code } = {}) {
  clearTimeout(timer);
  const dismiss = () => fill($("#notice"));
  const close = el("button.quiet.instant", { "aria-label": "Dismiss", onclick: dismiss }, "×");
  const parts = [el("span", message(text)), action, close];
  fill($("#notice"), el(bad ? "div.bad" : "div", { "data-code": code }, parts));
  if (!bad && !action) timer = setTimeout(dismiss, NOTICE_TIME);
}

const showError = (error) => notify(error.message, { bad: true, code: error.code });

/** Sends a command, and acknowledges it with a text, or with a function of its result. */
export async function act(method, params, done) {
  const result = await command(method, params);
  notify(typeof done === "function" ? done(result) : done);
  return result;
}

/**
 * Runs `work` one at a time; calls that come meanwhile make it run once more.
 * It says nothing of a lost link, which has its own sign.
 */
export function refresher(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await work().catch((error) => error.code === "unreachable" || showError(error));
    }
    running = false;
  };
}
