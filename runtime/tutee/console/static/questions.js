// The open questions, each answered in one tap.

import { emit, on, query, watch } from "./connection.js";
import { formatValue, percent, sentence } from "./format.js";
import { act, refresher } from "./notice.js";
import { $, button, el, form, message, numberField } from "./ui.js";

export function mountQuestions() {
  const cards = new Map(); // a card that stays is not rebuilt, so a tap or typing is not lost
  const refresh = refresher(async () => {
    const open = new Map((await query("question.list")).map((each) => [each.question, each]));
    for (const [id, card] of cards) {
      if (open.has(id)) continue;
      if (card.contains(document.activeElement)) $("aside").focus({ preventScroll: true });
      card.remove();
      cards.delete(id);
    }
    for (const [id, question] of open) {
      if (!cards.has(id)) cards.set(id, $("#questions").appendChild(await cardFor(question)));
    }
    emit("questions.shown", [...open.values()]);
  });
  on("connected question.asked question.closed", refresh);
  watch(({ questions }) => questions, refresh);
}

export const optionButtons = (options, choose) =>
  el(
    "div.row.wrap",
    options.map((each) => button(sentence(each), () => choose(each))),
  );

/** A box for each number, so that the browser refuses a wrong answer while the question is open. */
export function numberForm(labels, choose) {
  const send = (values) => choose(labels.map((_, i) => Number(values[i])));
  const fields = labels.map((label, i) => numberField(label, { name: i }));
  return form(".fields", send, fields, el("button", "Answer"));
}

async function cardFor({ question, text, reason, options, confidence, task }) {
  const answer = (given) =>
    act("question.answer", { question, answer: given }, `You answered: ${formatValue(given)}.`);
  return el(
    "article.question",
    el(
      "div.row.spread",
      el("span.eyebrow", task ? `Question · ${task}` : "Question"),
      confidence !== null && el("span.muted.fixed", `${percent(confidence)} sure`),
    ),
    el("h2", message(text)),
    !text.includes(reason) && el("p.muted", message(sentence(reason))),
    options.length ? optionButtons(options, answer) : await numbersFor(task, answer),
  );
}

async function numbersFor(task, answer) {
  const asking = task && (await query("task.list")).find((each) => each.task === task);
  if (asking) return numberForm(asking.actions, answer);
  return numberForm(["A number"], ([number]) => answer(number));
}
