// One skill: what was learned and from what, and the ways to change that.

import { command, query, request } from "../connection.js";
import { undoButton } from "../history.js";
import { length, sub } from "../viewer/geometry.js";
import { viewer } from "../viewer/viewer.js";
import { play } from "../toolbar.js";
import * as ui from "../ui.js";

const { button, el, fill, notify } = ui;
const DRAWN = 120; // places along a path
const EXPORTS = { ".tutee": "Whole skill", ".csv": "Path as CSV", ".mcap": "Path as MCAP" };

const downsample = (rows, most = DRAWN) =>
  rows.filter((_, i) => i % Math.ceil(rows.length / most) === 0 || i === rows.length - 1);

export async function showSkill(root, skill, open, isWanted) {
  const [facts, preview] = await Promise.all([
    query("skill.get", { skill }),
    query("skill.preview", { skill, demos: true }).catch((error) => ({ refusal: error.message })),
  ]);
  if (!isWanted()) return;
  const paths = preview.tool ? pathsOf(preview) : {};
  const draw = (chosen) => viewer.show(root, { ...paths, chosen });
  draw();

  const playPreview = async () => {
    const { joints, seconds, refusal } = await query("skill.preview", { skill });
    if (refusal) throw new Error(refusal);
    viewer.animate(joints, seconds);
    notify(`A preview of ${ui.seconds(seconds)}. The robot does not move.`);
  };
  const remove = async () => {
    await command("skill.forget", { skill });
    const changes = await query("history.list", { subject: skill });
    const removal = changes.find(({ kind }) => kind === "remove");
    notify(`Removed ${skill}.`, { action: undoButton(removal) });
  };
  const rename = () => {
    const name = ui.input("New name", { required: true, maxlength: 100, value: skill });
    const save = async () => {
      await command("skill.rename", { skill, to: name.value });
      await open(name.value);
    };
    const cancel = button("Cancel", () => open(skill));
    fill(heading, ui.form(save, name, el("button.primary", "Save"), cancel));
    name.select();
  };
  const heading = el(
    "div.row",
    button("‹", () => open(""), ".quiet.back.instant", { "aria-label": "All skills" }),
    el("h2.name.grow", skill),
    button("Rename", rename, ".quiet"),
    button("Remove", remove, ".quiet"),
  );
  const isSpread = paths.radii && facts.demos.length > 1;
  fill(
    root,
    heading,
    el(
      "div.row.even",
      button("Play", () => play(skill), ".primary"),
      button("Preview", playPreview),
    ),
    [preview.refusal, ...facts.notes].map((note) => note && el("p.note", note)),
    ui.facts({
      Model: facts.model.toUpperCase(),
      Lasts: ui.seconds(facts.duration),
      "Fit error": `${((100 * facts.error) / facts.size).toFixed(1)}%`,
      Spread: isSpread ? `${Math.round(1000 * Math.max(...paths.radii))} mm` : "–",
    }),
    el(
      "p.legend",
      ["Learned path", "Spread", "Demonstrations"].map((text) => el("span", text)),
    ),
    el("h3", "Demonstrations"),
    el(
      "ul.list",
      facts.demos.map((demo, i) => demoRow(skill, demo, i + 1, preview, draw)),
    ),
    el("h3", "Export"),
    el(
      "div.row.wrap",
      Object.entries(EXPORTS).map(([suffix, text]) => button(text, () => download(skill, suffix))),
    ),
  );
}

function pathsOf({ names, positions, spread, tool, demos }) {
  const spreads = downsample(spread);
  return {
    path: downsample(tool),
    radii: downsample(positions).map((row, i) => viewer.chain.toolDeviation(names, row, spreads[i])),
    demos: demos.map((demo) => downsample(demo.tool)),
  };
}

function demoRow(skill, { set_aside, ...use }, number, preview, draw) {
  const { demo, left_out, span } = use;
  const curve = preview.demos?.find((each) => each.demo === demo);
  const edit = (changes) => command("demo.edit", { skill, ...use, ...changes });
  const about = [
    left_out ? "Left out" : curve && ui.seconds(curve.time.at(-1) - curve.time[0]),
    span && "trimmed",
    use.failed && "failed",
    set_aside && `set aside: ${set_aside}`,
  ];
  const editor = el("div.editor");
  const highlight = (chosen) => editor.firstChild || draw(chosen);
  const trim = async () => {
    if (editor.firstChild) draw();
    fill(editor, !editor.firstChild && (await trimmer(demo, span, edit, draw)));
  };
  return el(
    left_out ? "li.faint" : "li",
    { onpointerenter: () => highlight(curve?.tool), onpointerleave: () => highlight() },
    el(
      "p.grow",
      el("span.name", `Demonstration ${number}`),
      el("span.muted", about.filter(Boolean).join(" · ")),
    ),
    button("Trim", trim, ".quiet"),
    button(left_out ? "Use" : "Leave out", () => edit({ left_out: !left_out }), ".quiet"),
    editor,
  );
}

/** Two sliders under the tool's speed. The part that is kept shows on the viewer. */
async function trimmer(demo, span, edit, draw) {
  const given = await query("demo.get", { demo, samples: 300 });
  const isComplete = (i) => given.time[i] !== null && !given.positions[i].includes(null);
  const kept = [...given.time.keys()].filter(isComplete);
  const time = kept.map((i) => given.time[i] - given.time[kept[0]]);
  const places = viewer.chain.toolPath(
    given.names,
    kept.map((i) => given.positions[i]),
  );
  const whole = Math.ceil(100 * time.at(-1)) / 100;
  const steps = places.map((place, i) => (i ? length(sub(place, places[i - 1])) : 0));
  const fastest = Math.max(...steps) || 1;
  const outline = steps.map(
    (step, i) => `${(100 * time[i]) / whole},${20 - (18 * step) / fastest}`,
  );
  const [band, readout] = [el("rect.band", { height: 20 }), el("span.muted.grow")];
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
    readout.textContent = `Keep ${ui.seconds(from)} to ${ui.seconds(to)}`;
    draw(places.filter((_, i) => time[i] >= from && time[i] <= to));
  }

  update();
  const box = { viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": "true" };
  return [
    el("svg.speed", box, band, el("path", { d: `M0,20 ${outline.join(" ")} 100,20` })),
    sliders,
    el(
      "div.row",
      readout,
      span && button("Use all", () => edit({ span: null })),
      button("Apply", () => edit({ span: chosen() }), ".primary"),
    ),
  ];
}

async function download(skill, suffix) {
  const href = URL.createObjectURL(await (await request("export", { skill, suffix })).blob());
  el("a", { href, download: skill + suffix }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
