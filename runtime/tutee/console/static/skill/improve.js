// Making a skill better: advice, practice, one more demonstration, or a new one in place of all.

import { move } from "../arm.js";
import { command, query } from "../connection.js";
import { count, percent, sentence } from "../format.js";
import { changeRows } from "../history.js";
import { act } from "../notice.js";
import * as ui from "../ui.js";

const { button, el, fill, render } = ui;
const CHANGES = ["higher", "lower", "left", "right", "forward", "back", "slower", "faster"];
const JUDGES = { comparison: "Ask which was better", rating: "Ask for a rating" };
const PLACES = {
  "": "All of it",
  start: "At the start",
  middle: "In the middle",
  end: "At the end",
  there: "Where the arm is, or stopped",
};

const told = ({ text }) => text;

export function mountImprove(view, skill) {
  const judge = ui.select("How to judge a trial", JUDGES);
  const where = ui.select("Where", PLACES);
  const [practice, wanted, force] = Array.from({ length: 3 }, () => el("div.stack"));
  const advise = (change) =>
    act("skill.advise", { skill, change, where: where.value || null }, told);
  const start = () => move("practice.start", { skill, judge: judge.value });
  fill(
    view.node,
    wanted,
    el("h3", "Advice"),
    el("div.row", where),
    el(
      "div.fours",
      CHANGES.map((change) => button(sentence(change), () => advise(change))),
    ),
    force,
    changeRows(view, skill),
    el("h3", "Practice"),
    el("div.row", judge, button("Practise", start, ".primary")),
    practice,
  );

  let trials = []; // the tool's paths in the last two
  view.follow("change run practice.finished", async () => {
    const facts = await query("skill.get", { skill }).catch(() => null);
    if (!facts) return;
    const progress = await query("practice.get");
    const isUnderWay = progress.running && progress.session?.skill === facts.skill;
    const path = isUnderWay ? progress.played?.tool : null;
    if (!path) trials = [];
    else if (`${path}` !== `${trials.at(-1)}`) trials = [...trials.slice(-1), path];
    view.draw({ trials });
    render(practice, progressOf(progress, facts, trials.length), describeProgress);
    render(force, facts.contacts.length > 0, (presses) => forceControls(skill, presses));
    render(wanted, [facts.version, facts.frames], () => {
      view.draw({ places: null });
      return facts.frames.length > 0 && whereToShow(view, skill);
    });
  });
}

function forceControls(skill, presses) {
  const press = (how) => act("skill.press", { skill, ...how }, told);
  const newtons = ui.numberField("Newtons", { name: "force", min: 0 });
  const set = ({ force }) => press({ force: Number(force) });
  const form = ui.form(".fields", set, newtons, el("button", "Set"));
  if (!presses) return ui.folded("Make it press", form);
  const changes = [
    button("Harder", () => press({ change: "harder" })),
    button("Gentler", () => press({ change: "gentler" })),
    button("No force", () => press({ force: 0 })),
  ];
  return [el("h3", "How hard it presses"), el("div.row.even", changes), form];
}

/** Only what is true of the version that plays: an undo takes a practice's result away. */
function progressOf({ session, running, result }, { skill, version }, drawn) {
  if (session?.skill !== skill) return {};
  if (result) return (result.version ?? session.version) === version ? { result: result.text } : {};
  return session.version === version ? { trials: session.trials.length, running, drawn } : {};
}

function describeProgress({ result, trials, running, drawn }) {
  if (result) return el("p.muted", result);
  if (trials === undefined) return [];
  const keys = drawn > 1 ? ["The first", "The second"] : ["The last trial"];
  return [
    el(
      "div.row.wrap",
      el("span.grow", `${count(trials, "trial")} so far`),
      !running && button("Go on", () => move("practice.resume")),
      trials > 1 && button("Keep the best", () => act("practice.finish", {}, told)),
    ),
    drawn > 0 &&
      el(
        "p.keys",
        keys.map((key, i) => el(`span.series-${i + 2}`, key)),
      ),
  ];
}

function whereToShow(view, skill) {
  const answer = el("p.grow.muted", "Where would one more help most?");
  const ask = async () => {
    const { text, places, chance } = await command("skill.advise", { skill });
    view.draw({ places });
    fill(answer, text, chance !== null && ` Its chance there is now ${percent(chance)}.`);
  };
  return [el("h3", "Another demonstration"), el("div.row", answer, button("Show where", ask))];
}

export function mountCorrection(view, skill) {
  const steps = [
    `Take the arm to where ${skill} begins, and press Record.`,
    "Show all of it as it should be, and press Finish.",
    "Press Replace. It then moves as you showed, and its earlier form stays under Versions.",
  ];
  fill(
    view.node,
    el(
      "ol.steps",
      steps.map((text) => el("li", text)),
    ),
    el(
      "p.muted",
      "To change only a part, press Play, take hold of the arm there, and lead it a better way.",
    ),
    changeRows(view, skill),
  );
}
