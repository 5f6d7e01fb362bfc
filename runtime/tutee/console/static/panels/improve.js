// Improving a skill without showing it again: practice, advice, and what the last change did.

import { command, on, query } from "../connection.js";
import { viewer } from "../viewer/viewer.js";
import * as ui from "../ui.js";

const { button, el, fill, notify } = ui;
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

function mount(root) {
  const skill = choice("Skill to improve");
  const judge = choice("How to judge a trial", JUDGES);
  const where = choice("Where", PLACES);
  const [practice, versions] = [el("div"), el("div.stack")];
  const say = async (reply) => notify((await reply).text);
  const advise = (change) =>
    say(command("skill.advise", { skill: skill.value, change, where: where.value || null }));
  const start = () => command("practice.start", { skill: skill.value, judge: judge.value });
  const none = ui.empty("Nothing to improve yet", "Teach a skill first.");
  const body = el(
    "div.stack",
    el("div.row", skill),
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
  );

  const refresh = ui.refresher(async () => {
    if (root.hidden) return;
    const [skills, progress] = await Promise.all([query("skill.list"), query("practice.get")]);
    const [chosen, names] = [skill.value, skills.map((each) => each.skill)];
    fill(skill, names.map((value) => el("option", { value, selected: value === chosen }, value)));
    const shown = names.length ? body : none;
    if (root.firstChild !== shown) fill(root, shown);
    if (!names.length) return;
    const playing = skills.find((each) => each.skill === skill.value);
    fill(practice, progressOf(progress, playing, () => say(command("practice.finish"))));
    await compare(versions, skill.value);
  });
  skill.onchange = refresh;
  on("connected change run practice.finished", refresh);
  root.addEventListener("shown", refresh);
}

function progressOf({ session, running, result }, playing, keep) {
  if (session?.skill !== playing.skill) return [];
  if (result) return el("p.muted", result.text);
  if (session.version !== playing.version) return [];
  return el(
    "div.row.wrap",
    el("span.grow", `${ui.count(session.trials.length, "trial")} so far`),
    !running && button("Go on", () => command("practice.resume")),
    session.trials.length > 1 && button("Keep the best", keep),
  );
}

async function compare(root, skill, against = null) {
  const { versions, version } = await query("skill.get", { skill });
  if (!against && versions[0] === version) {
    viewer.show({});
    return fill(root, el("p.muted", "There is no earlier version to compare with."));
  }
  const { before, after, apart, phase } = await query("skill.compare", { skill, before: against });
  viewer.show({ path: after.tool, demos: [before.tool] });
  const other = el(
    "select.grow",
    { "aria-label": "Compare with", onchange: () => compare(root, skill, +other.value) },
    versions
      .filter((value) => value !== version)
      .map((value) =>
        el("option", { value, selected: value === before.version }, `Against ${value}`),
      ),
  );
  const undo = async () => notify(`Undid: ${(await command("history.undo")).change}.`);
  const teacher = after.teacher && `, with ${after.teacher}`;
  fill(
    root,
    el("p", `Version ${version} came from ${after.change}${teacher}.`),
    el("div.row", other, button("Undo the last change", undo)),
    ui.facts({
      Apart: `${Math.round(1000 * apart)} mm`,
      "Most at": apart < 0.001 ? "–" : ui.percent(phase),
      Lasted: ui.seconds(before.duration),
      Lasts: ui.seconds(after.duration),
    }),
  );
}
