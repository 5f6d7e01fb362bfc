// The conversation: what was heard or typed, what was understood, and what can be said.

import { command, on, query } from "../connection.js";
import { formatValue } from "../format.js";
import { LOCK_TIME } from "../guard.js";
import { el, empty, fill, folded, form, input, message, render, reporting } from "../ui.js";

const KEPT = 200; // bubbles
const NO_QUESTION = "none"; // the id of none, so that a "yes" approves nothing

// These outlast a visit to the tab, since the conversation goes on without it.
const log = el("div.log", { role: "log" });
const label = el("p.muted.name.fixed");
const text = input("Tell the robot what to do", { required: true, maxlength: 2000 });
const examples = el("div.examples");
const manual = folded("What you can say", examples);
const shownQuestion = trackQuestion(label);
let question; // the one that was shown when the typing began

text.oninput = () => (question = text.value ? (question ?? shownQuestion()) : undefined);
new ResizeObserver(scroll).observe(log);
on("speech.turn speech.reply", add);
on("conversation", (earlier) => {
  fill(log);
  earlier.forEach(add);
});

export default { title: "Talk", mount };

function mount(view) {
  const hint = empty("Nothing said yet", "Try “move up five centimetres”, or “do” and a skill.");
  view.node.classList.add("talk");
  fill(view.node, manual, log, hint, label, form(".row", say, text, el("button.primary", "Send")));
  view.follow("", async () => render(examples, await query("speech.examples"), exampleList));
}

/** It does not wait for the reply, because the next sentence may be "stop". */
function say() {
  const params = { text: text.value, question: question ?? NO_QUESTION };
  [text.value, question, manual.open] = ["", undefined, false];
  const sent = el("div.said.pending", el("p", params.text), el("span.muted", "Sent"));
  log.append(sent);
  scroll();
  reporting(command)("speech.say", params).finally(() => sent.remove());
}

function scroll() {
  log.scrollTop = log.scrollHeight;
}

function add(turn) {
  const pending = [...log.querySelectorAll(".pending")];
  pending.find(({ firstChild }) => firstChild.textContent === turn.text)?.remove();
  log.append(...bubbles(turn).filter(Boolean));
  while (log.children.length > KEPT) log.firstChild.remove();
  scroll();
}

/** An example goes into the box, to be edited. Nothing is sent. */
function exampleList(kinds) {
  const choose = (sentence) => {
    [text.value, question] = [sentence, undefined];
    text.oninput();
    text.focus();
  };
  const example = (sentence) =>
    el("button.example.instant", { onclick: () => choose(sentence) }, sentence);
  const row = ({ sentences, does }) => el("li", sentences.map(example), el("p.muted", does));
  return [...Map.groupBy(kinds, ({ topic }) => topic)].map(([topic, rows]) => [
    el("h3", topic),
    el("ul.list", rows.map(row)),
  ]);
}

/**
 * Names in `label` the question that a typed answer is for: the one that the robot last put in the
 * conversation, or else the first. Returns a function that gives the id of the one being read.
 */
function trackQuestion(label) {
  let open = [];
  let put, current, previous;
  let timer;
  const update = () => {
    const next = open.find(({ question }) => question === put) ?? open[0];
    if (current && current !== next?.question) {
      previous ??= current; // nobody has read the new one yet
      clearTimeout(timer);
      timer = setTimeout(() => (previous = undefined), LOCK_TIME);
    }
    current = next?.question;
    label.textContent = next ? `An answer is for: ${next.text}` : "";
  };
  on("questions.shown", (questions) => update((open = questions)));
  on("speech.turn speech.reply", ({ question }) => update((put = question ?? put)));
  return () => previous ?? current ?? NO_QUESTION;
}

function bubbles({ text, intent, reply, refused, at }) {
  const how = `${at == null ? "Typed" : "Heard"} · ${intent ? meaning(intent) : "not understood"}`;
  const isLost = text && (!intent || intent.kind === "help");
  const pointer = el(
    "button.example.instant",
    { onclick: () => (manual.open = true) },
    "See what you can say",
  );
  return [
    text && el("div.said", el("p", text), el("span.muted", how)),
    reply && el(refused ? "p.reply.refused" : "p.reply", message(reply), isLost && [" ", pointer]),
  ];
}

/** An intent, or any part of one, in words. Slots that were left at their default are left out. */
function meaning(value) {
  if (Array.isArray(value)) return value.map(meaning).join(", ");
  if (value?.constructor !== Object) return formatValue(value);
  const { kind = "", ...slots } = value;
  const isGiven = ([slot, each]) =>
    each !== null &&
    each !== false &&
    each.length !== 0 &&
    !(["speed", "times"].includes(slot) && each === 1);
  const given = Object.entries(slots)
    .filter(isGiven)
    .map(([slot, each]) => `${slot} ${meaning(each)}`);
  return `${kind} ${given.length ? `(${given.join("; ")})` : ""}`.replaceAll("_", " ").trim();
}
