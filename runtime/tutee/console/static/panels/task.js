// One decision task: who is watching it, how it is doing, and where it is unsure.

import { href } from "../address.js";
import { lineChart, policyMap } from "../charts.js";
import { query } from "../connection.js";
import { clock, count, dotted, formatValue, percent } from "../format.js";
import { editCorrection } from "../last-action.js";
import { act, notify } from "../notice.js";
import * as ui from "../ui.js";
import { feedbackSection } from "./feedback.js";
import { followItem, removeButton } from "./item.js";

const { button, el, fill, render } = ui;
const EVERY = 1500; // milliseconds between looks, as a task can decide many times a second

export function mountTask(view, task) {
  const title = ui.heading(
    task,
    href("tasks"),
    removeButton("tasks", task, "task.remove", { task }),
  );
  const [controls, trying, summary, feedback, map, decisions] = Array.from({ length: 6 }, () =>
    el("div.stack"),
  );
  const parts = [title, controls, summary, trying, feedback, decisions, map];
  const showFeedback = feedbackSection(feedback, task, () => refresh());
  let axes = {};
  let mapped;

  const topics = "task.activity task.corrected teacher answered";
  const refresh = followItem(view, { tab: "tasks", name: task, topics, parts }, async () => {
    const facts = await query("task.show", { task, recent: 5 });
    const { running, continuous, watched, teacher, features } = facts;
    render(controls, { task, running, continuous, watched, teacher }, (now) =>
      controlsFor(now, refresh),
    );
    if (decisions.querySelector(".correction")) return; // it would shift or close
    render(summary, [facts.activity, facts.total, facts.examples], () => progress(facts));
    render(
      trying,
      [features, continuous],
      () => !continuous && decisionForm(task, features, refresh),
    );
    render(decisions, facts.recent, () => decisionList(facts, refresh));
    await showFeedback(facts);
    const key = JSON.stringify([facts.examples, facts.learning, facts.matters, axes]);
    if (key === mapped) return;
    fill(map, await uncertainty(facts, axes, (chosen) => refresh((axes = chosen))));
    mapped = key;
  });
  view.every(EVERY, refresh);
}

function controlsFor({ task, running, continuous, watched, teacher }, refresh) {
  const start = () => act("task.start", { task }, `${task} now decides by itself.`).then(refresh);
  const suspend = async () => {
    await query("task.stop", { task });
    notify(`${task} is suspended.`);
    refresh();
  };
  const promise = watched
    ? "It no longer counts on you."
    : "Correct every wrong action. Silence is approval.";
  const watch = () => act("task.watch", { task, watching: !watched }, promise).then(refresh);
  return el(
    "div.row",
    ui.titled(
      watched ? "Watched" : "Not watched",
      teacher ? `${teacher} is teaching` : "No teacher is named",
    ),
    button(watched ? "Stop watching" : "Watch", watch),
    running
      ? button("Suspend", suspend, ".instant")
      : !continuous && button("Start", start, ".primary"),
  );
}

/** What is typed is a number, a truth, or else a category. */
function readValue(text) {
  const word = text.trim();
  if (word === "true" || word === "false") return word === "true";
  return word && Number.isFinite(Number(word)) ? Number(word) : word;
}

function decisionForm(task, features, refresh) {
  const told = ({ ask, action }) =>
    ask ? "It is unsure, and asks." : `It chose ${formatValue(action)}.`;
  const decide = (values) =>
    act("task.decide", { task, state: features.map((_, i) => readValue(values[i])) }, told).then(
      refresh,
    );
  const fields = features.map((feature, i) => ui.field(feature, { name: i, required: true }));
  return ui.folded(
    "Give it a case to decide",
    ui.form(".fields", decide, fields, el("button", "Decide")),
  );
}

function decisionList({ task, features, recent }, refresh) {
  const row = ({ decision, at, state, guess, confidence, ask, answer, reason }) => {
    const editor = el("div.editor");
    const correct = () => editCorrection(editor, task, decision, () => refresh(fill(editor)));
    const did = ask ? "Asked" : `${formatValue(guess)}, ${percent(confidence)} sure`;
    const taught = formatValue(answer);
    const mark = ask
      ? `told ${taught}`
      : taught === formatValue(guess)
        ? "approved"
        : `corrected to ${taught}`;
    const seen = features.map((feature, i) => `${feature} ${formatValue(state[i])}`).join(", ");
    const about = ui.titled(dotted(did, answer !== null && mark), dotted(clock(at), seen));
    return el("li", { title: reason }, about, button("Correct", correct, ".quiet"), editor);
  };
  return recent.length > 0 && [el("h3", "Latest decisions"), ui.list(recent.toReversed(), row)];
}

async function uncertainty({ task, examples, features, actions, continuous }, axes, choose) {
  if (!examples || features.length < 2) return [];
  const reply = await query("task.map", { task, size: 28, ...axes });
  const { x, y } = reply;
  const axis = (label, key, other) =>
    ui.select(
      label,
      features.filter((each) => each !== other),
      {
        value: reply[key],
        onchange: ({ target }) => choose({ x, y, [key]: target.value }),
      },
    );
  return [
    el("h3", "Where it is unsure"),
    el("p.muted", "Faint is unsure. Dots are what it was taught."),
    policyMap(reply, continuous ? [] : actions),
    features.length > 2 && el("div.row", axis("Across", "x", y), axis("Up", "y", x)),
  ];
}

function progress({ activity, total, history, examples }) {
  let decisions = 0;
  const periods = history.filter((period) => period.decisions);
  const xs = periods.map((period) => (decisions += period.decisions));
  return [
    activity && el("p.muted", ui.message(activity)),
    ui.facts({
      Autonomy: percent(total.autonomy),
      Error: `${(100 * total.error).toFixed(1)}%`,
      Questions: total.questions,
      Examples: examples,
    }),
    periods.length > 1 &&
      lineChart({
        label: "Autonomy, questions and error, as shares of the decisions",
        xs,
        lines: {
          Autonomy: periods.map(({ autonomy }) => autonomy),
          Questions: periods.map((period) => period.questions / period.decisions),
          Error: periods.map(({ error }) => error),
        },
        top: 1,
        format: percent,
        ends: [xs[0], count(decisions, "decision")],
      }),
  ];
}
