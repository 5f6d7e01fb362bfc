// The conversation: what was heard or typed, what was understood, and the reply.

import { command, on } from "../connection.js";
import { el, empty, fill, form, input, formatValue } from "../ui.js";

const KEPT = 200; // bubbles

export default { title: "Talk", mount };

function mount(root) {
  const log = el("div.log", { role: "log" });
  const text = input("Tell the robot what to do", { required: true, maxlength: 2000 });
  const say = async () => {
    const said = text.value;
    text.value = "";
    await command("speech.say", { text: said });
  };
  const hint = empty("Nothing said yet", "Try “move up five centimetres”, or “do” and a skill.");
  root.classList.add("talk");
  fill(root, log, hint, form(say, text, el("button.primary", "Send")));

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
