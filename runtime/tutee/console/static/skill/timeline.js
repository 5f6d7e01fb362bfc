// A skill's gripper and force over time, with a cursor that poses a ghost of the arm.

import { live } from "../connection.js";
import { dotted, formatValue, percent, seconds } from "../format.js";
import { notify } from "../notice.js";
import { el, fill, readout } from "../ui.js";
import * as g from "../viewer/geometry.js";
import { viewer } from "../viewer/viewer.js";

const LEGEND = ["Path", "Spread", "Shown", "Route"];

/** Owns the cursor, and the latest reply of `skill.preview`. */
export class Timeline {
  #view;
  #preview;
  #rows = [];
  #animation;
  #lanes = el("div");
  #text = readout();
  #cursor = el("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.01,
    value: 0,
    "aria-label": "Timeline",
  });
  node = el("div.timeline", { hidden: true });

  constructor(view) {
    this.#view = view;
    this.#cursor.oninput = () => this.#scrub();
    this.#cursor.onblur = () => view.draw({ ghost: null });
    const legend = el(
      "p.legend",
      LEGEND.map((text) => el("span", text)),
    );
    fill(
      this.node,
      this.#lanes,
      this.#cursor,
      el("div.row.spread.wrap", el("p.muted", this.#text), legend),
    );
  }

  show(preview) {
    const { names, time, positions, gripper, force, joints } = (this.#preview = preview);
    this.node.hidden = !time;
    if (!time) return;
    const near = joints?.at(-1) ?? live.status.robot.positions;
    const qs = viewer.chain.jointPath(names, g.thinned(positions), near);
    this.#rows = g.thinned([...time.keys()]).map((sample, i) => ({
      q: qs[i],
      time: time[sample] - time[0],
      opening: gripper?.[sample],
      force: force && g.length(force[sample]),
    }));
    const lane = (label, series, key) =>
      this.#lane(
        label,
        series,
        this.#rows.map((row) => row[key]),
      );
    fill(this.#lanes, gripper && lane("Gripper", 3, "opening"), force && lane("Force", 1, "force"));
    this.#describe();
  }

  /** Sends the ghost through all that will play, at its real pace. The robot does not move. */
  animate() {
    const { joints, seconds: lasts } = this.#preview;
    const began = performance.now();
    const step = () => {
      const share = (performance.now() - began) / 1000 / lasts;
      const q = joints[Math.round(Math.min(share, 1) * (joints.length - 1))];
      const isOver = share > 1.1 || !this.node.isConnected;
      this.#view.draw({ ghost: isOver ? null : { q, opening: live.status.robot.gripper } });
      if (!isOver) this.#animation = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.#animation);
    step();
    notify(`A preview of ${seconds(lasts)}. The robot does not move.`);
  }

  get #row() {
    return this.#rows[Math.round(this.#cursor.valueAsNumber * (this.#rows.length - 1))];
  }

  #scrub() {
    cancelAnimationFrame(this.#animation);
    this.#view.draw({ ghost: this.#row });
    this.#describe();
  }

  #describe() {
    const { time, opening, force } = this.#row;
    this.#cursor.ariaValueText = this.#text.data = dotted(
      seconds(time),
      opening != null && `${percent(opening)} open`,
      force != null && `${formatValue(Math.round(10 * force) / 10)} N`,
    );
  }

  #lane(label, series, values) {
    const top = Math.max(...values, 1);
    const points = values.map(
      (value, i) => `${(100 * i) / (values.length - 1)},${20 - (19 * value) / top}`,
    );
    const box = {
      viewBox: "0 0 100 20",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": label,
    };
    const area = el("path", { d: `M0,20 ${points.join(" ")} 100,20` });
    return el(`div.lane.series-${series}`, el("svg", box, area), el("span", label));
  }
}
