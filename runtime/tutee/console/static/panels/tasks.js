// Decision tasks: how each is doing over time, and where it is unsure.

import { lineChart, policyMap } from "../charts.js";
import { command, live, on, query } from "../connection.js";
import * as ui from "../ui.js";
import { corrections } from "../last-action.js";

const { button, el, fill, percent, formatValue } = ui;
const EVERY = 2000; // milliseconds between looks, as a task can decide many times a second

export default { title: "Tasks", mount };

function mount(root) {
  let chosen, shown;
  let axes = {};
  let map = {};

  const refresh = ui.refresher(async () => {
    const isEditing = root.querySelector(".correction, select:focus, button:active");
    if (root.hidden || document.hidden || !live.status || live.problem || isEditing) return;
    const names = (await query("task.list")).map(({ task }) => task);
    if (!names.includes(chosen)) [chosen, axes] = [names[0], {}];
    const facts = chosen && (await query("task.show", { task: chosen, recent: 5 }));
    if (shown === (shown = JSON.stringify([names, facts, axes]))) return;
    if (!facts) {
      const how = "A task learns which action to take, and asks when unsure. See `tutee task`.";
      return fill(root, ui.empty("No tasks yet", how));
    }
    const key = JSON.stringify([facts.task, facts.examples, facts.learning, facts.matters, axes]);
    if (map.key !== key) {
      const isMappable = facts.examples && facts.features.length > 1;
      const params = { task: facts.task, size: 28, ...axes };
      map = { key, reply: isMappable && (await query("task.map", params)) };
    }
    fill(
      root,
      el("div.stack", heading(names, facts), progress(facts), unsure(facts), recent(facts)),
    );
  });

  function select(label, options, value, choose) {
    const onchange = ({ target }) => {
      choose(target.value);
      target.blur();
      return refresh();
    };
    const offered = options.map((each) =>
      el("option", { value: each, selected: each === value }, each),
    );
    return el("select.grow", { "aria-label": label, onchange }, offered);
  }

  function heading(names, { task, running, activity, continuous }) {
    const toggle = () =>
      (running ? query("task.stop", { task }) : command("task.start", { task })).then(refresh);
    return [
      el(
        "div.row",
        select("Task", names, task, (name) => ([chosen, axes] = [name, {}])),
        !continuous && button(running ? "Suspend" : "Start", toggle, running ? "" : ".primary"),
      ),
      activity && el("p.muted", activity),
    ];
  }

  function unsure({ features, actions, continuous }) {
    if (!map.reply) return null;
    const { x, y } = map.reply;
    const others = (taken) => features.filter((each) => each !== taken);
    return [
      el("h3", "Where it is unsure"),
      el("p.muted", "Faint is unsure. Dots are what it was taught."),
      policyMap(map.reply, continuous ? [] : actions),
      features.length > 2 &&
        el(
          "div.row",
          select("Across", others(y), x, (name) => (axes = { x: name, y })),
          select("Up", others(x), y, (name) => (axes = { x, y: name })),
        ),
    ];
  }

  function recent({ task, recent }) {
    const row = ({ decision, guess, confidence, ask, reason }) => {
      const editor = el("div.editor");
      const correct = async () =>
        fill(editor, await corrections(task, decision, () => refresh(fill(editor))));
      const did = ask ? "Asked" : `${formatValue(guess)} · ${percent(confidence)} sure`;
      const about = el("p.grow", el("span.name", did), el("span.muted", reason));
      return el("li", about, button("Correct", correct, ".quiet"), editor);
    };
    return (
      recent.length > 0 && [
        el("h3", "Latest decisions"),
        el("ul.list", recent.toReversed().map(row)),
      ]
    );
  }

  root.addEventListener("shown", refresh);
  on("task.activity", refresh);
  setInterval(refresh, EVERY);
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
