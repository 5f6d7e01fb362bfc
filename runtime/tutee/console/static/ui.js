// Building the page. Strings only ever become text nodes, so no name can become markup.

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "circle", "line", "text", "title"]);
const NOTICE_TIME = 7000; // milliseconds

export const $ = (selector) => document.querySelector(selector);

/** `el("p.muted", {title}, "text", child)`. Handlers' errors are shown to the user. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), reporting(value));
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, ...children);
}

/** Replaces a node's children. Those that are false, null or empty are left out. */
export function fill(node, ...children) {
  const nameOf = (each) => each.ariaLabel ?? each.textContent;
  const focused = node.contains(document.activeElement) && nameOf(document.activeElement);
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focused) {
    const matches = [...node.querySelectorAll("button")].filter((each) => nameOf(each) === focused);
    if (matches.length === 1) matches[0].focus({ preventScroll: true });
  }
  return node;
}

const rendered = new WeakMap();

/** Fills a node with `build(data)`, unless it shows that already. Its buttons then stay usable. */
export function render(node, data, build) {
  const key = JSON.stringify(data);
  if (rendered.get(node) === key) return;
  rendered.set(node, key);
  fill(node, build(data));
}

/** A button that ignores further presses until its work is done. */
export function button(label, work, style = "", attributes = {}) {
  const node = el(`button${style}`, { type: "button", ...attributes }, label);
  node.onclick = reporting(() => whileBusy(node, work));
  return node;
}

export function form(work, ...children) {
  const node = el("form.row", ...children);
  node.onsubmit = reporting((event) => {
    event.preventDefault();
    return whileBusy(node, work);
  });
  return node;
}

export const input = (label, attributes) =>
  el("input", { "aria-label": label, placeholder: label, autocomplete: "off", ...attributes });

export const facts = (pairs) =>
  el(
    "dl.facts",
    Object.entries(pairs).map(([k, v]) => el("div", el("dt", k), el("dd", v))),
  );

export const empty = (title, text) => el("div.empty", el("strong", title), el("p", withCode(text)));

/** A message, with its `commands` set as code. */
export const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? el("code", part) : part));

export const percent = (share) => `${Math.round(100 * share)}%`;
export const seconds = (value) => `${value.toFixed(1)} s`;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const formatValue = (value) =>
  typeof value === "number"
    ? String(+value.toPrecision(3))
    : Array.isArray(value)
      ? value.map(formatValue).join(", ")
      : String(value ?? "–");

let noticeTimer;

/** A message over the 3D view. It fades, unless it is an error or has a button. */
export function notify(text, { action, bad } = {}) {
  clearTimeout(noticeTimer);
  const dismiss = () => fill($("#notice"));
  const close = button("×", dismiss, ".quiet.instant", { "aria-label": "Dismiss" });
  fill($("#notice"), el(bad ? "div.bad" : "div", el("span", withCode(text)), action, close));
  if (!bad && !action) noticeTimer = setTimeout(dismiss, NOTICE_TIME);
}

const showError = (error) => notify(error.message, { bad: true });

export const reporting =
  (work) =>
  async (...values) => {
    try {
      await work(...values);
    } catch (error) {
      showError(error);
    }
  };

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

async function whileBusy(node, work) {
  if (node.ariaBusy) return;
  $("#notice > .bad")?.remove();
  node.ariaBusy = "true";
  try {
    await work();
  } finally {
    node.ariaBusy = null;
  }
}
