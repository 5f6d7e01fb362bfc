// A plan as a graph: boxes in reading order, and the arrows between them.

import { el } from "./ui.js";

// In the drawing's own units.
const [WIDTH, MARGIN, INDENT, GAP, LINE, PAD] = [400, 30, 16, 24, 15, 7];
const LETTER = 6.6; // wide, on average

/** Arrows that go back run up the left; those that skip, down the right. */
export function planGraph({ nodes, edges }, current) {
  let y = 2;
  const boxes = new Map();
  for (const [row, node] of nodes.entries()) {
    const inset = MARGIN + INDENT * Math.min(node.depth, 6);
    const lines = wrapped(node.text, (WIDTH - 2 * inset - 2 * PAD) / LETTER);
    const bottom = y + lines.length * LINE + 2 * PAD;
    boxes.set(node.step, {
      ...node,
      row,
      lines,
      left: inset,
      right: WIDTH - inset,
      top: y,
      bottom,
    });
    y = bottom + GAP;
  }
  return el(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${y - GAP + 2}`,
      role: "group",
      "aria-label": "The plan",
      "font-size": 12,
    },
    edges.map(({ source, target, label }) => arrow(boxes.get(source), boxes.get(target), label)),
    [...boxes.values()].map((each) => box(each, each.step === current)),
  );
}

function box({ left, right, top, bottom, lines, decides, needs, gives }, isCurrent) {
  const conditions = [
    ...needs.map((each) => `Needs: ${each}`),
    ...gives.map((each) => `Gives: ${each}`),
  ];
  const shape = {
    x: left,
    y: top,
    width: right - left,
    height: bottom - top,
    rx: decides ? 14 : 4,
  };
  const paper = isCurrent ? "accent" : decides ? "surface" : "raised";
  const ink = {
    x: WIDTH / 2,
    "text-anchor": "middle",
    fill: `var(--${isCurrent ? "on-accent" : "ink"})`,
  };
  return el(
    "g",
    { "aria-current": isCurrent && "step" },
    conditions.length > 0 && el("title", conditions.join("\n")),
    el("rect", { ...shape, fill: `var(--${paper})`, stroke: "var(--grid)" }),
    lines.map((line, row) => el("text", { ...ink, y: top + PAD + (row + 0.75) * LINE }, line)),
  );
}

function arrow(from, to, label) {
  const middle = ({ top, bottom }) => (top + bottom) / 2;
  let d = `M${WIDTH / 2} ${from.bottom}V${to.top}m-4 -6l4 6l4 -6`;
  let words = { x: WIDTH / 2 + 8, y: from.bottom + 14 };
  if (to.row <= from.row) {
    d = `M${from.left} ${middle(from)}H${to.left - 12}V${middle(to)}H${to.left}m-6 -4l6 4l-6 4`;
    words = { x: from.left, y: from.bottom + 12 };
  } else if (to.row > from.row + 1) {
    const side = Math.max(from.right, to.right) + 12;
    d = `M${from.right} ${middle(from) + 4}H${side}V${middle(to) - 4}H${to.right}m6 -4l-6 4l6 4`;
    words = { x: side - 4, y: from.bottom + 12, "text-anchor": "end" };
  }
  return [
    el("path", { d, fill: "none", stroke: "var(--muted)" }),
    label && el("text", { ...words, fill: "var(--muted)", "font-size": 10 }, label),
  ];
}

function wrapped(text, letters) {
  const lines = [];
  for (const word of text.split(" ")) {
    const fits = lines.length && lines.at(-1).length + word.length < letters;
    lines.push(fits ? `${lines.pop()} ${word}` : word);
  }
  return lines;
}
