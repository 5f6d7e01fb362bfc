// Small SVG charts. Their colours come from the style sheet, by `series-N`.

import { formatValue } from "./format.js";
import { el } from "./ui.js";

const [WIDTH, LEFT, BOTTOM, TOP] = [360, 40, 20, 8];
const COLOURS = 6;

const series = (index) => `series-${index % COLOURS}`;
const tick = (x, y, anchor, text) => el("text", { x, y, "text-anchor": anchor }, text);
const legend = (names) =>
  el(
    "p.keys",
    names.map((name, i) => el(`span.${series(i)}`, name)),
  );

function figure(label, height, names, ...marks) {
  const box = { viewBox: `0 0 ${WIDTH} ${height + BOTTOM}`, role: "img", "aria-label": label };
  return el("figure", el("svg.chart", box, marks), legend(names));
}

/** `lines` maps a name to its values at `xs`. The scale runs from 0 to `top`. */
export function lineChart({ label, xs, lines, top, format, ends }) {
  const height = 110;
  const x = (value) => LEFT + ((WIDTH - LEFT - 4) * (value - xs[0])) / (xs.at(-1) - xs[0] || 1);
  const y = (value) => height - ((height - TOP) * value) / top;
  return figure(
    label,
    height,
    Object.keys(lines),
    [0, top / 2, top].map((value) => [
      el("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
      tick(LEFT - 6, y(value) + 4, "end", format(value)),
    ]),
    tick(LEFT, height + 16, "start", ends[0]),
    tick(WIDTH, height + 16, "end", ends[1]),
    Object.values(lines).map((values, i) =>
      el(
        `g.${series(i)}`,
        el("path", { d: `M${values.map((value, j) => `${x(xs[j])},${y(value)}`).join(" ")}` }),
        el("circle", { cx: x(xs.at(-1)), cy: y(values.at(-1)), r: 3 }),
      ),
    ),
  );
}

/** The reply of task.map: a colour for each action, which fades where the policy is unsure. */
export function policyMap({ x, y, xs, ys, actions, confidence, examples }, names) {
  const height = 220;
  const [wide, high] = [(WIDTH - LEFT) / xs.length, height / ys.length];
  const cell = (axis, value) =>
    typeof value === "number" && axis.length > 1
      ? ((axis.length - 1) * (value - axis[0])) / (axis.at(-1) - axis[0])
      : axis.indexOf(value);
  const colour = (action) => series(Math.max(names.indexOf(action), 0));
  const cells = confidence.map((row, j) =>
    row.map((sure, i) => {
      const place = { x: LEFT + i * wide, y: height - (j + 1) * high, width: wide, height: high };
      const about = el("title", `${formatValue(actions[j][i])}, ${Math.round(100 * sure)}% sure`);
      return el(`rect.${colour(actions[j][i])}`, { ...place, opacity: 0.55 * sure ** 3 }, about);
    }),
  );
  const dots = examples.map((each) =>
    el(`circle.${colour(each.action)}`, {
      cx: LEFT + (cell(xs, each.x) + 0.5) * wide,
      cy: height - (cell(ys, each.y) + 0.5) * high,
      r: 2.6,
    }),
  );
  return figure(
    `The policy's guess and confidence over ${x} and ${y}`,
    height,
    names,
    cells,
    dots,
    tick(LEFT, height + 16, "start", formatValue(xs[0])),
    tick((WIDTH + LEFT) / 2, height + 16, "middle", x),
    tick(WIDTH, height + 16, "end", formatValue(xs.at(-1))),
    tick(LEFT - 6, height, "end", formatValue(ys[0])),
    tick(LEFT - 6, 10, "end", formatValue(ys.at(-1))),
    el(
      "g",
      { transform: `translate(${LEFT - 8} ${height / 2}) rotate(-90)` },
      tick(0, 0, "middle", y),
    ),
  );
}
