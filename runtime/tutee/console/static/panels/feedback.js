// A task that learns from feedback: hints before an action, and words of the teacher's own.

import { query } from "../connection.js";
import { dotted, percent } from "../format.js";
import { act } from "../notice.js";
import * as ui from "../ui.js";

const { button, el, render } = ui;
const UNWATCHED = "It follows a hint only while it is watched. Press Watch to give one.";

/** Returns a function that brings `node` up to date with a reply of `task.show`. */
export function feedbackSection(node, task, refresh) {
  const [cues, meanings] = [el("div.stack"), el("div")];
  return async ({ features, continuous }) => {
    const learns = (await query("feedback.list")).includes(task);
    render(node, [learns, features, continuous], () =>
      learns
        ? [el("h3", "Hints"), cues, meanings]
        : !continuous && startForm(task, features, refresh),
    );
    if (!learns) return;
    const report = await query("feedback.show", { task });
    render(cues, [report.actions, report.exploring], ([actions, isExploring]) =>
      isExploring ? cueControls(task, actions) : el("p.muted", UNWATCHED),
    );
    render(meanings, report.meanings, (known) => ui.list(known, meaningRow));
  };
}

function startForm(task, features, refresh) {
  const start = async (values) => {
    const given = features
      .map((feature, i) => [feature, values[i].trim()])
      .filter(([, text]) => text);
    const ranges = Object.fromEntries(
      given.map(([feature, text]) => [feature, text.split(",").map(Number)]),
    );
    await act("feedback.start", { task, ranges }, `${task} now learns from Good, Bad and hints.`);
    refresh();
  };
  const pattern = String.raw`\s*-?[\d.]+\s*,\s*-?[\d.]+\s*`;
  const range = (feature, i) =>
    ui.field(`Range of ${feature}`, {
      name: i,
      pattern,
      placeholder: "0, 1",
      title: "Lowest, highest",
    });
  const why = el("p.muted", "Give the lowest and the highest of each feature that is a number.");
  const form = ui.form(
    ".stack",
    start,
    why,
    el("div.fields", features.map(range)),
    el("div.row.end", el("button", "Begin")),
  );
  return ui.folded("Learn from feedback", form);
}

function cueControls(task, actions) {
  const hint = (action) =>
    button(`Try ${action}`, () =>
      act(
        "feedback.hint",
        { task, actions: [action] },
        `It will try ${action}, if it decides within ten seconds.`,
      ),
    );
  const word = ui.nameInput("A word of your own");
  const say = async ({ name }) => {
    await act(
      "feedback.signal",
      { task, word: name },
      `It will hear “${name}” at its next decision.`,
    );
    word.value = "";
  };
  return [
    el("div.row.wrap", actions.map(hint)),
    ui.form(".row", say, word, el("button", "Say it")),
  ];
}

const meaningRow = ({ text, action, confidence, teacher }) =>
  el("li", text, el("span.muted", dotted(action && percent(confidence), teacher)));
