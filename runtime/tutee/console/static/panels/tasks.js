// Decision tasks: how each is doing over time, and where it is unsure.

import { lineChart, policyMap } from "../charts.js";
import { command, live, on, query } from "../connection.js";
import { editCorrection } from "../last-action.js";
import { mountPicker } from "../picker.js";
import * as ui from "../ui.js";

const { button, el, fill, formatValue, percent, render } = ui;
const EVERY = 2000; // milliseconds between looks, as a task can decide many times a second

export default { title: "Tasks", mount };

function mount(root) {
  const how = "A task learns which action to take, and asks when unsure. See `tutee task`.";
  const { refresh } = mountPicker(root, {
    label: "Task",
    list: async () => (await query("task.list")).map(({ task }) => task),
    view: (task, node) => view(task, node, refresh),
    none: ui.empty("No tasks yet", how),
  });
  on("task.activity", refresh);
  setInterval(() => document.hidden || !live.status || live.problem || refresh(), EVERY);
}

function view(task, node, refresh) {
  const actions = el("div.row.actions");
  const [summary, map, decisions] = [el("div.stack"), el("div.stack"), el("div.stack")];
  let axes = {};
  let mapped;
  fill(node, actions, summary, map, decisions);

  const toggle = ({ running, continuous }) =>
    running
      ? button("Suspend", () => query("task.stop", { task }).then(refresh), ".instant")
      : !continuous &&
        button("Start", () => command("task.start", { task }).then(refresh), ".primary");

  function axisChoice(label, options, value, choose) {
    const onchange = ({ target }) => refresh((axes = choose(target.value)));
    const offered = options.map((each) =>
      el("option", { value: each, selected: each === value }, each),
    );
    return el("select.grow", { "aria-label": label, onchange }, offered);
  }

  async function uncertainty({ examples, features, actions, continuous }) {
    if (!examples || features.length < 2) return [];
    const reply = await query("task.map", { task, size: 28, ...axes });
    const { x, y } = reply;
    const others = (taken) => features.filter((each) => each !== taken);
    return [
      el("h3", "Where it is unsure"),
      el("p.muted", "Faint is unsure. Dots are what it was taught."),
      policyMap(reply, continuous ? [] : actions),
      features.length > 2 &&
        el(
          "div.row",
          axisChoice("Across", others(y), x, (name) => ({ x: name, y })),
          axisChoice("Up", others(x), y, (name) => ({ x, y: name })),
        ),
    ];
  }

  function decisionRow({ decision, guess, confidence, ask, reason }) {
    const editor = el("div.editor");
    const correct = () => editCorrection(editor, task, decision, () => refresh(fill(editor)));
    const did = ask ? "Asked" : `${formatValue(guess)} · ${percent(confidence)} sure`;
    const about = el("p.grow", el("span.name", did), el("span.muted", reason));
    return el("li", about, button("Correct", correct, ".quiet"), editor);
  }

  const decisionList = (recent) =>
    recent.length > 0 && [
      el("h3", "Latest decisions"),
      el("ul.list", recent.toReversed().map(decisionRow)),
    ];

  return async () => {
    const facts = await query("task.show", { task, recent: 5 });
    const { running, continuous, activity } = facts;
    render(actions, { running, continuous }, toggle);
    if (decisions.querySelector(".correction")) return; // it would shift or close
    render(summary, facts, () => [activity && el("p.muted", activity), progress(facts)]);
    render(decisions, facts.recent, decisionList);
    const key = JSON.stringify([facts.examples, facts.learning, facts.matters, axes]);
    if (key === mapped) return;
    fill(map, await uncertainty(facts));
    mapped = key;
  };
}

function progress({ total, history, examples }) {
  let decisions = 0;
  const periods = history.filter((period) => period.decisions);
  const xs = periods.map((period) => (decisions += period.decisions));
  return [
    ui.facts({
      Autonomy: percent(total.autonomy),
      Error: `${(100 * total.error).toFixed(1)}%`,
      Questions: total.questions,
      Examples: examples,
    }),
    periods.length > 1 && [
      el("h3", "Over time"),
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
        ends: [xs[0], ui.count(decisions, "decision")],
      }),
    ],
  ];
}
