// Building the page. Strings only ever become text nodes, so no name can become markup.

import { forPage } from "./wording.js";

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "circle", "line", "text", "title"]);
const FOCUSABLE = "a, button, input, select, summary";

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

/**
 * Replaces a node's children. Those that are false, null or empty are left out.
 * The focus stays on a control of the same name, or else close by, on nothing that can be pressed.
 */
export function fill(node, ...children) {
  const nameOf = (each) => each.ariaLabel ?? (each.name || each.textContent);
  const { activeElement: focused } = document;
  const hadFocus = node !== focused && node.contains(focused);
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (hadFocus) {
    const same = [...node.querySelectorAll(FOCUSABLE)].filter((e) => nameOf(e) === nameOf(focused));
    const next = same.length === 1 ? same[0] : node.closest("[tabindex='-1']");
    next?.focus({ preventScroll: true });
  }
  return node;
}

const rendered = new WeakMap();

/** Fills a node with `build(data)`, unless it shows that already. Its buttons then stay usable. */
export function render(node, data, build) {
  const key = JSON.stringify(data ?? null);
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

/** `work` gets the values of the named fields, and of the button that was pressed. */
export function form(style, work, ...children) {
  const node = el(`form${style}`, ...children);
  node.onsubmit = reporting((event) => {
    event.preventDefault();
    return whileBusy(node, () => work(Object.fromEntries(new FormData(node, event.submitter))));
  });
  return node;
}

export const input = (label, attributes) =>
  el("input", { "aria-label": label, placeholder: label, autocomplete: "off", ...attributes });

export const nameInput = (label, attributes) =>
  input(label, { name: "name", required: true, maxlength: 100, ...attributes });

/** An input under its label. */
export const field = (label, attributes) =>
  labelled(label, input(label, { placeholder: null, ...attributes }));

export const numberField = (label, attributes) =>
  field(label, { type: "number", step: "any", required: true, ...attributes });

export const labelled = (label, control) => el("label.field", el("span", label), control);

/** `options` are names, or an object of labels by value. */
export function select(label, options, { value: chosen, ...attributes } = {}) {
  const pairs = Array.isArray(options)
    ? options.map((each) => [each, each])
    : Object.entries(options);
  return el(
    "select",
    { "aria-label": label, ...attributes },
    pairs.map(([value, text]) => el("option", { value, selected: value === chosen }, text)),
  );
}

/** A title over a line of detail: as text, or as a link to `href`. */
export const titled = (title, about, href) =>
  el(href ? "a.entry" : "p.grow", { href }, el("span.name", title), el("span.muted", about));

/** The top of an item's page, with the way back to its list. */
export const heading = (title, back, ...controls) =>
  el(
    "div.row",
    el("a.back", { "aria-label": "Back", href: back }, "‹"),
    el("h2.name.grow", title),
    controls,
  );

/** Something that is folded away until it is asked for. */
export const folded = (title, ...children) => el("details", el("summary", title), children);

export const list = (items, row) => items.length > 0 && el("ul.list", items.map(row));

export const facts = (pairs) =>
  el(
    "dl.facts",
    Object.entries(pairs).map(([k, v]) => el("div", el("dt", k), el("dd", v))),
  );

export const empty = (title, text) => el("div.empty", el("strong", title), el("p", message(text)));
export const note = (text) => text && el("p.note", message(text));

/** One of the daemon's messages, in the page's words, and with any `commands` set as code. */
export const message = (text) =>
  forPage(text)
    .split("`")
    .map((part, i) => (i % 2 ? el("code", part) : part));

/** Text that changes many times a second. Setting its `data` does not wake the press guard. */
export const readout = () => document.createTextNode("");

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const reporting =
  (work) =>
  async (...values) => {
    try {
      await work(...values);
    } catch (error) {
      dispatchEvent(new CustomEvent("failed", { detail: error }));
    }
  };

async function whileBusy(node, work) {
  if (node.ariaBusy) return;
  dispatchEvent(new Event("working"));
  node.ariaBusy = "true";
  try {
    await work();
  } finally {
    node.ariaBusy = null;
  }
}
