// A task that learns from feedback: hints before an action, and words of the teacher's own.

import { query } from "../connection.js";
import { dotted, percent } from "../format.js";
import { act } from "../notice.js";
import * as ui from "../ui.js";

const { button, el, render } = ui;
const UNWATCHED = "It follows a hint only while it is watched. Press Watch to give one.";

/** Returns a function that brings `node` up to date with a reply of `task.show`. */
export function feedbackSection(node, task, refresh) {
  const [cues, meanings, ranges] = [el("div.stack"), el("div"), el("div")];
  return async ({ features, continuous, recent }) => {
    const learns = (await query("feedback.list")).includes(task);
    const named = features.filter((_, i) => recent.some(({ state }) => isCategory(state[i])));
    const form = (known, label) => rangeForm({ task, features, named, known }, label, refresh);
    render(node, [learns, features, continuous, named], () =>
      learns
        ? [el("h3", "Hints"), cues, meanings, ranges]
        : !continuous && ui.folded("Learn from feedback", form({}, "Begin")),
    );
    if (!learns) return;
    const report = await query("feedback.show", { task });
    render(cues, [report.actions, report.exploring], ([actions, isExploring]) =>
      isExploring ? cueControls(task, actions) : el("p.muted", UNWATCHED),
    );
    render(meanings, report.meanings, (known) => ui.list(known, meaningRow));
    render(ranges, report.settings.ranges, (known) => ui.folded("Ranges", form(known, "Apply")));
  };
}

const isCategory = (value) => typeof value === "string" || typeof value === "boolean";

/** A number with no range would fail at the next decision, so each feature must be accounted for. */
function rangeForm({ task, features, named, known }, label, refresh) {
  const start = async (values) => {
    const ranges = Object.fromEntries(
      features.flatMap((feature, i) =>
        `low${i}` in values ? [[feature, [+values[`low${i}`], +values[`high${i}`]]]] : [],
      ),
    );
    await act("feedback.start", { task, ranges }, `${task} now learns from Good, Bad and hints.`);
    refresh();
  };
  const row = (feature, i) => {
    const [low, high] = Object.hasOwn(known, feature) ? known[feature] : [];
    const ends = el("div.fields");
    const fields = [
      ui.numberField(`Lowest ${feature}`, { name: `low${i}`, value: low }),
      ui.numberField(`Highest ${feature}`, { name: `high${i}`, value: high }),
    ];
    const checked = low !== undefined || !named.includes(feature);
    const onchange = () => ui.fill(ends, box.checked && fields);
    const box = el("input", { type: "checkbox", checked, disabled: low !== undefined, onchange });
    onchange();
    return [el("label.row", box, `${feature} is a number`), ends];
  };
  return ui.form(".stack", start, features.map(row), el("div.row.end", el("button", label)));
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
