// One skill: what it will do here and now, above the sections that change it.

import { go, href } from "../address.js";
import { move } from "../arm.js";
import { fingerprint, live, query } from "../connection.js";
import { formatValue, millimetres, seconds } from "../format.js";
import { act } from "../notice.js";
import { followItem, removeButton } from "../panels/item.js";
import { tabRow } from "../tabs.js";
import * as ui from "../ui.js";
import * as g from "../viewer/geometry.js";
import { viewer } from "../viewer/viewer.js";
import { mountDemonstrations } from "./demonstrations.js";
import { mountCorrection, mountImprove } from "./improve.js";
import { Timeline } from "./timeline.js";
import { mountVersions } from "./versions.js";

const { button, el, fill, render } = ui;
const TITLES = {
  shown: "Demonstrations",
  improve: "Improve",
  correct: "Correct",
  versions: "Versions",
};
const SECTIONS = {
  shown: mountDemonstrations,
  improve: mountImprove,
  correct: mountCorrection,
  versions: mountVersions,
};
const NOTABLY_SLOWED = 1.1;
const LOOK_EVERY = 700; // milliseconds between looks at whether the scene has changed

export function mountSkill(view, skill) {
  const [title, summary, section] = [el("div"), el("div.stack"), el("div")];
  const timeline = new Timeline(view);
  const [target, actions] = [el("div.row"), el("div.row.even")];
  let at = null; // the object that it is aimed at, in place of its own
  const tabs = tabRow(view, ["skills", skill], TITLES);
  const parts = [title, target, actions, summary, timeline.node, tabs, section];
  showTitle(title, skill);
  view.draw({}); // before its sections do, so that theirs is on top

  const topics = "change judged arm";
  const refresh = followItem(view, { tab: "skills", name: skill, topics, parts }, async () => {
    const request = { skill, at };
    const [facts, outcomes, planned] = await Promise.all([
      query("skill.get", { skill }),
      query("skill.outcomes", { skill }),
      query("skill.preview", { ...request, demos: true }).catch(({ message }) => ({
        refusal: message,
      })),
    ]);
    if (!viewer.chain) return; // "arm" follows
    const overlay = overlayOf(planned);
    view.draw(overlay);
    timeline.show(planned);
    const objects = facts.frames.length ? Object.keys(live.world?.objects ?? {}).sort() : [];
    render(target, [objects, at], () => targetChoice(objects, at, aim));
    render(actions, [request, !planned.joints], ([, disabled]) => [
      button("Play", () => move("skill.play", request), ".primary", { disabled }),
      button("Preview", () => timeline.animate(), ".instant", { disabled }),
    ]);
    render(summary, summaryOf(facts, outcomes, planned, overlay.radii), describe);
  });
  function aim(object) {
    at = object || null;
    render(actions, null, () => []); // they were for another object
    refresh();
  }

  whenSceneChanges(view, refresh);
  let visits = 0;
  view.route(
    section,
    ([, , key]) => (Object.hasOwn(SECTIONS, key) ? key : "shown"),
    (child, key) => {
      SECTIONS[key](child, skill);
      if (visits++) tabs.scrollIntoView(); // they are low on the page, where no change is seen
    },
  );
}

function targetChoice(objects, at, choose) {
  const names = [...new Set([...objects, ...(at ? [at] : [])])];
  const options = {
    "": "At the objects that it follows",
    ...Object.fromEntries(names.map((name) => [name, `At ${name}`])),
  };
  const onchange = ({ target }) => choose(target.value);
  return names.length > 0 && ui.select("Aim it", options, { value: at ?? "", onchange });
}

/** What will play depends on where the arm and the things are. It waits until the arm rests. */
function whenSceneChanges(view, refresh) {
  const scene = () =>
    fingerprint([live.status.robot.positions, live.world?.objects, live.world?.obstacles], 0.01);
  let before = scene();
  view.every(LOOK_EVERY, () => {
    const isResting = live.status.state !== "moving" && live.status.recording.state === "none";
    if (isResting && before !== (before = scene())) refresh();
  });
  view.on("run", ({ cause }) => cause && refresh());
}

function showTitle(node, skill) {
  const rename = () => {
    const name = ui.nameInput("New name", { value: skill });
    const save = async ({ name: to }) => {
      await act("skill.rename", { skill, to }, `${skill} is now called ${to}.`);
      showTitle(node, skill);
      go("skills", to.trim());
    };
    const cancel = button("Cancel", () => showTitle(node, skill), ".instant");
    fill(node, ui.form(".row", save, name, el("button.primary", "Save"), cancel));
    name.select();
  };
  const remove = removeButton("skills", skill, "skill.forget", { skill });
  fill(node, ui.heading(skill, href("skills"), button("Rename", rename, ".quiet"), remove));
}

function overlayOf({ names, positions, spread, tool, demos, joints, obstruction }) {
  if (!tool) return { path: null, radii: null, route: null, others: [], blocked: null };
  const { chain } = viewer;
  const spreads = g.thinned(spread);
  return {
    path: g.thinned(tool),
    radii: g.thinned(positions).map((row, i) => chain.toolDeviation(names, row, spreads[i])),
    route: joints && chain.toolPath(chain.names, g.thinned(joints, 240)),
    others: demos.map((demo) => g.thinned(demo.tool)),
    blocked: obstruction,
  };
}

function summaryOf(facts, { succeeded, failed }, { refusal, slowed, seconds: takes }, radii) {
  const slowing = `It plays ${formatValue(slowed)} times slower than its own ${seconds(facts.duration)}, to keep within the limits.`;
  const runs = succeeded + failed;
  return {
    figures: {
      Takes: takes ? seconds(takes) : "–",
      "Went well": runs ? `${succeeded} of ${runs}` : "–",
      Spread: radii && facts.demos.length > 1 ? millimetres(Math.max(...radii)) : "–",
      "Fit error": `${((100 * facts.error) / facts.size).toFixed(1)}%`,
    },
    notes: [refusal, slowed > NOTABLY_SLOWED && slowing, ...facts.notes],
    follows: facts.frames,
  };
}

function describe({ figures, notes, follows }) {
  const link = (name, i) => [
    i > 0 && ", ",
    el("a", { href: href("scene", `object:${name}`) }, name),
  ];
  return [
    notes.map(ui.note),
    ui.facts(figures),
    el(
      "p.muted",
      follows.length ? ["It follows ", follows.map(link), "."] : "It follows no object.",
    ),
  ];
}
