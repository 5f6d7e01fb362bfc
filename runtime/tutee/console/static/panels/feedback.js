// Hints before an action, words of the teacher's own, and what a task thinks that they mean.

import { command, on, query } from "../connection.js";
import { button, el, empty, fill, form, input, percent, refresher, render } from "../ui.js";

export default { title: "Hints", mount };

function mount(root) {
  const cards = new Map(); // by task, so that a refresh leaves what is being typed
  const none = empty("No task learns from feedback", "Begin with “tutee feedback start”.");
  const refresh = refresher(async () => {
    if (root.hidden) return;
    const tasks = await query("feedback.list");
    for (const task of tasks) {
      if (!cards.has(task)) cards.set(task, card(task));
      cards.get(task).show(await query("feedback.show", { task }));
    }
    const nodes = tasks.length ? tasks.map((task) => cards.get(task).node) : [none];
    if (nodes.length !== root.children.length || nodes.some((n) => n.parentNode !== root)) {
      fill(root, nodes);
    }
  });
  on("change", refresh);
  root.addEventListener("shown", refresh);
}

function card(task) {
  const hints = el("div.row.wrap");
  const meanings = el("ul");
  const word = input("A word of your own", { required: true, maxlength: 100 });
  const say = (said) => command("feedback.signal", { task, word: said });
  const send = async () => {
    await say(word.value);
    word.value = "";
  };
  const hint = (action) =>
    button(`Try ${action}`, () => command("feedback.hint", { task, actions: [action] }));
  const meaning = ({ text, action, confidence, teacher }) =>
    el("li", text, " ", el("span.muted", [action && percent(confidence), teacher].filter(Boolean).join(" · ")));
  return {
    node: el(
      "div.stack",
      el("h2", task),
      el("p.muted", "For its next decision:"),
      hints,
      form(send, word, el("button", "Say it")),
      meanings,
    ),
    show(report) {
      render(hints, report.actions, (actions) => actions.map(hint));
      fill(meanings, report.meanings.map(meaning));
    },
  };
}
