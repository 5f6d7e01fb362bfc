// Improving a skill without showing it again: practice, advice, and what the last change did.

import { command, on, query } from "../connection.js";
import { changeRow, latestChanges, undoButton } from "../history.js";
import { mountPicker } from "../picker.js";
import { viewer } from "../viewer/viewer.js";
import * as ui from "../ui.js";

const { button, el, fill, notify, render } = ui;
const CHANGES = ["higher", "lower", "left", "right", "forward", "back", "slower", "faster"];
const JUDGES = { comparison: "Ask which was better", rating: "Ask for a rating" };
const PLACES = {
  "": "All of it",
  start: "At the start",
  middle: "In the middle",
  end: "At the end",
  there: "Where the arm is, or stopped",
};

export default { title: "Improve", mount };

const options = (labels) =>
  Object.entries(labels).map(([value, text]) => el("option", { value }, text));
const choice = (label, labels = {}) => el("select.grow", { "aria-label": label }, options(labels));

const say = async (reply) => notify((await reply).text);

function mount(root) {
  const { refresh, choose } = mountPicker(root, {
    label: "Skill to improve",
    list: async () => (await query("skill.list")).map(({ skill }) => skill),
    view,
    none: ui.empty("Nothing to improve yet", "Teach a skill first."),
  });
  on("connected change run practice.finished", refresh);
  on("skill.opened", (skill) => skill && root.hidden && choose(skill));
}

function view(skill, node) {
  const judge = choice("How to judge a trial", JUDGES);
  const where = choice("Where", PLACES);
  const [practice, versions, undo] = [el("div"), el("div.stack"), el("div")];
  const advise = (change) =>
    say(command("skill.advise", { skill, change, where: where.value || null }));
  const start = () => command("practice.start", { skill, judge: judge.value });
  fill(
    node,
    el("h3", "Practice"),
    el("div.row", judge, button("Practise", start, ".primary")),
    practice,
    el("h3", "Advice"),
    el("div.row", where),
    el(
      "div.fours",
      CHANGES.map((change) => button(ui.sentence(change), () => advise(change))),
    ),
    el("h3", "Versions"),
    versions,
    undo,
  );
  return async () => {
    const [facts, progress, { toUndo }] = await Promise.all([
      query("skill.get", { skill }),
      query("practice.get"),
      latestChanges(skill),
    ]);
    render(practice, [progress, facts.version], () => progressOf(progress, facts));
    const change = facts.versions[0] !== facts.version && toUndo;
    render(undo, change, () =>
      change ? changeRow(change, undoButton(change, "Undo the last change")) : [],
    );
    await compare(versions, facts);
  };
}

function progressOf({ session, running, result }, playing) {
  if (session?.skill !== playing.skill) return [];
  if (result) return el("p.muted", result.text);
  if (session.version !== playing.version) return [];
  return el(
    "div.row.wrap",
    el("span.grow", `${ui.count(session.trials.length, "trial")} so far`),
    !running && button("Go on", () => command("practice.resume")),
    session.trials.length > 1 && button("Keep the best", () => say(command("practice.finish"))),
  );
}

async function compare(root, facts, against = null) {
  const { skill, versions, version } = facts;
  if (!against && versions[0] === version) {
    viewer.show(root, {});
    return fill(root, el("p.muted", "There is no earlier version to compare with."));
  }
  const params = { skill, before: against, after: version };
  const { before, after, apart, phase } = await query("skill.compare", params);
  viewer.show(root, { path: after.tool, demos: [before.tool] });
  const other = el(
    "select.grow",
    { "aria-label": "Compare with", onchange: () => compare(root, facts, +other.value) },
    versions
      .filter((value) => value !== version)
      .map((value) =>
        el("option", { value, selected: value === before.version }, `Against ${value}`),
      ),
  );
  const teacher = after.teacher && `, with ${after.teacher}`;
  fill(
    root,
    el("p", `Version ${version} came from ${after.change}${teacher}.`),
    el("div.row", other),
    ui.facts({
      Apart: `${Math.round(1000 * apart)} mm`,
      "Most at": apart < 0.001 ? "–" : ui.percent(phase),
      Lasted: ui.seconds(before.duration),
      Lasts: ui.seconds(after.duration),
    }),
  );
}
