// Keeps a press from landing on a button that it was not aimed at.
//
// A button is locked, and dimmed, for a moment after it appears, moves, is uncovered or fires.
// That holds for every button but those of class `instant`, which only stop or navigate.
// A button must keep one meaning for life, so build a new one when its subject changes.

export const LOCK_TIME = 800; // milliseconds: longer than a slow double tap

const GUARDED = "button:not(.instant)";
const TOLERANCE = 2; // pixels
const boxes = new WeakMap(); // each button's visible part, when it was last measured
const timers = new WeakMap();
let pressed = null; // the button on which the pointer went down, unless that was locked
let typedIn = null; // the form that was last typed in

export function mountGuard() {
  const changes = { subtree: true, childList: true, attributeFilter: ["hidden", "class"] };
  new MutationObserver(lockMoved).observe(document.body, changes);
  new ResizeObserver(lockMoved).observe(document.body);
  const listen = (type, listener) => addEventListener(type, listener, true);

  listen("scroll", () => buttons().forEach((node) => boxes.set(node, visibleBox(node))));
  listen("input", ({ target }) => {
    typedIn = target.form;
    if (target.matches("select")) buttons().forEach(lock); // its list lay over them
  });
  listen("keydown", (event) => {
    const activates = event.key === "Enter" || (event.key === " " && event.target.closest(GUARDED));
    if (event.repeat && activates && !event.target.closest(".instant")) event.preventDefault();
  });
  listen("pointerdown", ({ target }) => {
    const node = target.closest(GUARDED);
    pressed = node?.ariaDisabled ? null : node;
  });
  listen("click", (event) => {
    const node = event.target.closest(GUARDED);
    if (!node) return;
    // Enter sends what was just typed at once: it may be the word "stop".
    const isAimed = event.detail
      ? node === pressed
      : !node.ariaDisabled || (node.type === "submit" && node.form === typedIn);
    typedIn = null;
    lock(node); // even if it is refused, so that steady tapping never gets through
    if (isAimed) return;
    event.preventDefault();
    event.stopPropagation();
  });
}

const buttons = () => document.querySelectorAll(GUARDED);

function lock(node) {
  if (node === pressed) pressed = null;
  node.ariaDisabled = "true";
  clearTimeout(timers.get(node));
  timers.set(
    node,
    setTimeout(() => (node.ariaDisabled = null), LOCK_TIME),
  );
}

function lockMoved() {
  const moved = [...buttons()].filter((node) => {
    const [before, now] = [boxes.get(node), visibleBox(node)];
    boxes.set(node, now);
    return now && !(before && contains(before, now));
  });
  moved.forEach(lock);
}

const contains = (outer, inner) =>
  inner.left > outer.left - TOLERANCE &&
  inner.top > outer.top - TOLERANCE &&
  inner.right < outer.right + TOLERANCE &&
  inner.bottom < outer.bottom + TOLERANCE;

/** What the scrolling boxes around a node leave of it, or null. */
function visibleBox(node) {
  let { left, top, right, bottom } = node.getBoundingClientRect();
  for (let parent = node; top < bottom && (parent = parent.parentElement);) {
    if (parent.scrollHeight <= parent.clientHeight) continue;
    if (getComputedStyle(parent).overflowY === "visible") continue;
    const clip = parent.getBoundingClientRect();
    [top, bottom] = [Math.max(top, clip.top), Math.min(bottom, clip.bottom)];
  }
  return top < bottom ? { left, top, right, bottom } : null;
}
