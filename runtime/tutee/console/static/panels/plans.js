// Whole jobs: each as a graph, with the step that the robot is at.

import { command, on, query } from "../connection.js";
import { mountPicker } from "../picker.js";
import * as ui from "../ui.js";

const { button, el, fill, render } = ui;
// In the drawing's own units.
const [WIDTH, MARGIN, INDENT, GAP, LINE, PAD] = [400, 30, 16, 24, 15, 7];
const LETTER = 6.6; // wide, on average

export default { title: "Plans", mount };

function mount(root) {
  let followed; // the run whose plan was last brought into view
  const list = async () => {
    const [macros, now] = await Promise.all([query("macro.list"), currentProgress()]);
    if (now && followed !== (followed = `${now.what} ${now.run}`)) choose(now.what);
    return [...new Set([...Object.keys(macros), ...(now ? [now.what] : [])])];
  };
  const how = "A plan is a whole job, said in words or shown. See `tutee plan`.";
  const none = ui.empty("No plans yet", how);
  const { refresh, choose } = mountPicker(root, { label: "Plan", list, view, none });
  on("plan change connected", refresh);
}

/** Of the plan that is running, or that can be continued. */
async function currentProgress() {
  const progress = await query("plan.progress");
  return progress?.run || progress?.can_resume ? progress : null;
}

function view(name, node) {
  const [actions, body] = [el("div.row.actions"), el("div.stack")];
  fill(node, actions, body);
  return async () => {
    const [macros, now] = await Promise.all([query("macro.list"), currentProgress()]);
    const plan = Object.hasOwn(macros, name) ? await query("plan.get", { plan: name }) : null;
    const progress = now?.what === name ? now : null;
    const [canResume, canRun] = [progress?.can_resume, plan && !progress?.run];
    render(actions, [canResume, canRun, plan?.steps], () => [
      canResume && button("Continue", () => command("plan.resume")),
      canRun && button("Run", () => command("macro.play", { macro: name }), ".primary"),
    ]);
    render(body, [plan, progress], () => [
      progress?.it && el("p.muted", `At the ${progress.it}.`),
      plan?.question && el("p", plan.question),
      (progress ?? plan) && drawing((progress ?? plan).graph, progress?.step),
      plan?.recoveries.length > 0 && [
        el("h3", "Recoveries"),
        el("ul.list", plan.recoveries.map((each) => el("li", ui.sentence(each)))),
      ],
    ]);
  };
}

/** Boxes in reading order. Arrows that go back run up the left; those that skip, down the right. */
function drawing({ nodes, edges }, current) {
  let y = 2;
  const boxes = new Map();
  for (const [row, node] of nodes.entries()) {
    const inset = MARGIN + INDENT * Math.min(node.depth, 6);
    const lines = wrapped(node.text, (WIDTH - 2 * inset - 2 * PAD) / LETTER);
    const bottom = y + lines.length * LINE + 2 * PAD;
    boxes.set(node.step, { ...node, row, lines, left: inset, right: WIDTH - inset, top: y, bottom });
    y = bottom + GAP;
  }
  return el(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${y - GAP + 2}`, role: "group", "aria-label": "The plan", "font-size": 12 },
    edges.map(({ source, target, label }) => arrow(boxes.get(source), boxes.get(target), label)),
    [...boxes.values()].map((each) => box(each, each.step === current)),
  );
}

function box({ left, right, top, bottom, lines, decides, needs, gives }, isCurrent) {
  const conditions = [...needs.map((each) => `Needs: ${each}`), ...gives.map((each) => `Gives: ${each}`)];
  const shape = { x: left, y: top, width: right - left, height: bottom - top, rx: decides ? 14 : 4 };
  const paper = isCurrent ? "accent" : decides ? "surface" : "raised";
  const ink = { x: WIDTH / 2, "text-anchor": "middle", fill: `var(--${isCurrent ? "on-accent" : "ink"})` };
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
