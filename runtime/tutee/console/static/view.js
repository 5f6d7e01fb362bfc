// A part of the page that lasts for as long as the address names it.

import { address } from "./address.js";
import { live, on, watch } from "./connection.js";
import { refresher } from "./notice.js";
import { el } from "./ui.js";
import { viewer } from "./viewer/viewer.js";

/**
 * Owns a node, its subscriptions and what it draws in the 3D view. All end when it is left, so no
 * button, path or late reply of one skill or task is ever seen under another's name.
 */
export class View {
  node = el("div.stack", { tabindex: -1 });
  #leaving = new AbortController();

  on(topics, listener) {
    on(topics, listener, this.#leaving.signal);
  }

  watch(choose, listener) {
    watch(choose, listener, this.#leaving.signal);
  }

  /** Runs `work` now, on a new connection and on these topics. Returns a way to run it again. */
  follow(topics, work) {
    const { signal } = this.#leaving;
    const refresh = refresher(async () => {
      try {
        if (!signal.aborted) await work();
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    });
    this.on(`connected ${topics}`, refresh);
    refresh();
    return refresh;
  }

  /** For what changes too often to have an event. It rests while the page is hidden or cut off. */
  every(milliseconds, work) {
    const timer = setInterval(() => document.hidden || live.problem || work(), milliseconds);
    this.#onLeave(() => clearInterval(timer));
  }

  /** Changes these parts of its overlay; see `viewer.show`. */
  draw(parts) {
    if (!this.#leaving.signal.aborted) viewer.show(this, parts);
  }

  /** Keeps a child view in `slot`, and mounts a new one whenever `choose(address)` changes. */
  route(slot, choose, mount) {
    let child, before;
    const update = () => {
      const chosen = choose(address());
      if (before === (before = JSON.stringify(chosen))) return;
      const hadFocus = slot.contains(document.activeElement);
      child?.#leave();
      child = new View();
      slot.replaceChildren(child.node);
      slot.scrollTop = 0;
      if (hadFocus) child.node.focus({ preventScroll: true });
      mount(child, chosen);
    };
    this.on("address", update);
    this.#onLeave(() => child.#leave());
    update();
  }

  #onLeave(work) {
    this.#leaving.signal.addEventListener("abort", work);
  }

  #leave() {
    this.#leaving.abort();
    viewer.clear(this);
  }
}
