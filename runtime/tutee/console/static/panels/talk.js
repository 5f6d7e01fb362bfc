// The conversation: what was heard or typed, what was understood, and the reply.

import { command, on } from "../connection.js";
import { LOCK_TIME } from "../guard.js";
import { el, empty, fill, form, formatValue, input, reporting } from "../ui.js";

const KEPT = 200; // bubbles
const NO_QUESTION = "none"; // the id of none, so that a "yes" approves nothing

export default { title: "Talk", mount };

function mount(root) {
  const log = el("div.log", { role: "log" });
  const label = el("p.muted.name.fixed");
  const shownQuestion = trackQuestion(label);
  const text = input("Tell the robot what to do", { required: true, maxlength: 2000 });
  let question; // the one that was shown when the typing began
  text.oninput = () => (question = text.value ? (question ?? shownQuestion()) : undefined);
  // It does not wait for the reply, because the next sentence may be "stop".
  const say = () => {
    const params = { text: text.value, question: question ?? NO_QUESTION };
    [text.value, question] = ["", undefined];
    reporting(command)("speech.say", params);
  };
  const hint = empty("Nothing said yet", "Try “move up five centimetres”, or “do” and a skill.");
  root.classList.add("talk");
  fill(root, log, hint, label, form(say, text, el("button.primary", "Send")));

  const scroll = () => (log.scrollTop = log.scrollHeight);
  const add = (turn) => {
    log.append(...bubbles(turn).filter(Boolean));
    while (log.children.length > KEPT) log.firstChild.remove();
    scroll();
  };
  on("speech.turn speech.reply", add);
  on("conversation", (earlier) => {
    fill(log);
    earlier.forEach(add);
  });
  root.addEventListener("shown", scroll);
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
  const how = `${at === undefined ? "Typed" : "Heard"} · ${intent ? meaning(intent) : "not understood"}`;
  return [
    text && el("div.said", el("p", text), el("span.muted", how)),
    reply && el(refused ? "p.reply.refused" : "p.reply", reply),
  ];
}

function meaning({ kind, ...slots }) {
  const said = (value) => (value?.kind ? meaning(value) : formatValue(value));
  const filled = Object.entries(slots)
    .map(([slot, value]) => [slot, [value].flat().filter((each) => each !== null)])
    .filter(
      ([slot, values]) => values.length && !(["speed", "times"].includes(slot) && values[0] === 1),
    )
    .map(([slot, values]) => `${slot} ${values.map(said).join(", ")}`);
  return kind.replaceAll("_", " ") + (filled.length ? ` (${filled.join("; ")})` : "");
}
