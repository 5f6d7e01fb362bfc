// The open questions, each answered in one tap.

import { command, emit, on, query, watch } from "./connection.js";
import { $, button, el, form, input, percent, refresher, sentence } from "./ui.js";

export function mountQuestions() {
  const cards = new Map(); // a card that stays is not rebuilt, so a tap or typing is not lost
  const refresh = refresher(async () => {
    const open = new Map((await query("question.list")).map((each) => [each.question, each]));
    for (const [id, card] of cards) {
      if (open.has(id)) continue;
      card.remove();
      cards.delete(id);
    }
    for (const [id, question] of open) {
      if (!cards.has(id)) cards.set(id, $("#questions").appendChild(cardFor(question)));
    }
    emit("questions.shown", [...open.values()]);
  });
  on("connected question.asked question.closed", refresh);
  watch(({ questions }) => questions, refresh);
}

/** A button for each option or, where there are none, a box for numbers. */
export function choices(options, choose) {
  if (options.length) {
    return el(
      "div.row.wrap",
      options.map((each) => button(sentence(each), () => choose(each))),
    );
  }
  const numbers = input("Numbers, such as 0.2 -1", { required: true });
  const send = () =>
    choose(
      numbers.value
        .trim()
        .split(/[\s,]+/)
        .map(Number),
    );
  return form(send, numbers, el("button", "Answer"));
}

function cardFor({ question, text, reason, options, confidence, task }) {
  return el(
    "article.question",
    el(
      "div.row.spread",
      el("span.eyebrow", task ? `Question · ${task}` : "Question"),
      confidence !== null && el("span.muted.fixed", `${percent(confidence)} sure`),
    ),
    el("h2", text),
    !text.includes(reason) && el("p.muted", sentence(reason)),
    choices(options, (answer) => command("question.answer", { question, answer })),
  );
}
