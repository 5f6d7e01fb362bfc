// What a skill was learned from: leaving out, trimming and exporting.

import { query, request } from "../connection.js";
import { dotted, seconds } from "../format.js";
import { act, notify } from "../notice.js";
import * as ui from "../ui.js";
import * as g from "../viewer/geometry.js";
import { viewer } from "../viewer/viewer.js";

const { button, el, fill } = ui;
const SAMPLES = 200;
const EXPORTS = { ".tutee": "Whole skill", ".csv": "Path as CSV", ".mcap": "Path as MCAP" };

export function mountDemonstrations(view, skill) {
  const rows = el("div");
  const exportAs = async (suffix) => {
    ui.download(await (await request("export", { skill, suffix })).blob(), skill + suffix);
    notify(`Exported ${skill}${suffix}.`);
  };
  const exports = Object.entries(EXPORTS).map(([suffix, text]) =>
    button(text, () => exportAs(suffix)),
  );
  fill(view.node, rows, el("h3", "Export"), el("div.row.wrap", exports));

  const recordings = new Map(); // by id; a demonstration never changes
  view.follow("change arm", async () => {
    const { demos = [] } = await query("skill.get", { skill }).catch(() => ({}));
    if (!viewer.chain) return;
    for (const { demo } of demos) {
      if (!recordings.has(demo)) recordings.set(demo, await load(demo));
    }
    const counts = { Demonstration: 0, "Edited copy": 0 };
    const row = (use) => {
      const recording = recordings.get(use.demo);
      const kind = recording.derived ? "Edited copy" : "Demonstration";
      return demoRow(view, skill, `${kind} ${++counts[kind]}`, use, recording);
    };
    ui.render(rows, demos, () => {
      view.draw({ marked: null });
      return ui.list(demos, row);
    });
  });
}

/** The tool's places, and their times from 0, wherever the recording has no gap. */
async function load(demo) {
  const { names, time, positions, teacher, derived } = await query("demo.get", {
    demo,
    samples: SAMPLES,
  });
  const kept = [...time.keys()].filter((i) => time[i] !== null && !positions[i].includes(null));
  return {
    teacher,
    derived,
    time: kept.map((i) => time[i] - time[kept[0]]),
    places: viewer.chain.toolPath(
      names,
      kept.map((i) => positions[i]),
    ),
  };
}

function demoRow(view, skill, title, { set_aside, ...use }, recording) {
  const { left_out, span, failed } = use;
  const edit = (changes, did) =>
    act("demo.edit", { skill, ...use, ...changes }, `${title} ${did}.`);
  const about = dotted(
    left_out ? "Left out" : seconds(span ? span[1] - span[0] : recording.time.at(-1)),
    span && "trimmed",
    failed && "failed",
    set_aside && `set aside: ${set_aside}`,
    recording.teacher,
  );
  const editor = el("div.editor");
  const mark = (marked) => view.draw({ marked });
  const hover = (marked) => editor.firstChild || mark(marked);
  const trim = () => {
    mark(null);
    fill(editor, !editor.firstChild && trimmer(recording, span, edit, mark));
  };
  const toggle = () => edit({ left_out: !left_out }, left_out ? "is used again" : "is left out");
  return el(
    left_out ? "li.faint" : "li",
    { onpointerenter: () => hover(recording.places), onpointerleave: () => hover(null) },
    ui.titled(title, about),
    button("Trim", trim, ".quiet"),
    button(left_out ? "Use" : "Leave out", toggle, ".quiet"),
    editor,
  );
}

/** Two sliders under the tool's speed. The part that is kept shows on the viewer. */
function trimmer({ time, places }, span, edit, mark) {
  const whole = Math.ceil(100 * time.at(-1)) / 100;
  const steps = places.map((place, i) => (i ? g.length(g.sub(place, places[i - 1])) : 0));
  const fastest = Math.max(...steps) || 1;
  const outline = steps.map(
    (step, i) => `${(100 * time[i]) / whole},${20 - (18 * step) / fastest}`,
  );
  const [band, kept] = [el("rect.band", { height: 20 }), ui.readout()];
  const sliders = ["From", "To"].map((label, i) => {
    const value = (span ?? [0, whole])[i];
    const range = { type: "range", min: 0, max: whole, step: 0.01, value };
    return el("input", { ...range, "aria-label": label, oninput: update });
  });
  const chosen = () => sliders.map((each) => each.valueAsNumber).sort((a, b) => a - b);

  function update() {
    const [from, to] = chosen();
    band.setAttribute("x", (100 * from) / whole);
    band.setAttribute("width", (100 * (to - from)) / whole);
    kept.data = `Keep ${seconds(from)} to ${seconds(to)}`;
    mark(places.filter((_, i) => time[i] >= from && time[i] <= to));
  }

  update();
  const box = { viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": "true" };
  return [
    el("svg.speed", box, band, el("path", { d: `M0,20 ${outline.join(" ")} 100,20` })),
    sliders,
    el(
      "div.row",
      el("span.muted.grow", kept),
      span && button("Use all", () => edit({ span: null }, "is used whole")),
      button("Apply", () => edit({ span: chosen() }, "is trimmed"), ".primary"),
    ),
  ];
}
