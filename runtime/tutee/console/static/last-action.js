// What the robot did last, with good, bad and a correction.

import { command, emit, on, query } from "./connection.js";
import { choices } from "./questions.js";
import { guide } from "./toolbar.js";
import { $, button, el, fill, notify, formatValue } from "./ui.js";

export function mountLastAction() {
  let last = {};
  const [root, what, editor] = [$("#last-action"), el("span.name"), el("div.editor")];
  const judge = (text) => async () => notify((await command("speech.say", { text })).reply);
  const correct = async () => {
    if (last.task)
      return fill(editor, await corrections(last.task, last.decision, () => fill(editor)));
    emit("skill.open", last.skill);
    if (await guide())
      notify(`Take the arm to where ${last.skill} begins, and record it as it should be.`);
  };
  const show = (action, text) => {
    last = action;
    what.textContent = text;
    root.hidden = false;
  };
  fill(
    root,
    el(
      "div.row",
      el("p.grow", el("span.eyebrow", "Last action"), what),
      button("Good", judge("good")),
      button("Bad", judge("bad")),
      button("Correct", correct),
    ),
    editor,
  );

  on("connected", () => (root.hidden = true));
  on("task.acted", (acted) => show(acted, `${acted.task}: ${formatValue(acted.action)}`));
  on("run", (summary) => {
    const { run, skill, outcome, reason, began_at, went_wrong } = summary;
    if (outcome === "waiting" || outcome === "running") return;
    if (outcome !== "done" && reason) notify(reason, { bad: went_wrong });
    if (skill && began_at && run !== last.run) show({ skill }, `${skill}, ${outcome}`);
  });
}

/** The actions that a task's decision could have had. Choosing one teaches, and moves nothing. */
export async function corrections(task, decision, done) {
  const { actions, continuous } = (await query("task.list")).find((each) => each.task === task);
  const choose = async (action) => {
    await command("task.answer", { task, decision, action });
    notify(`Learned: it should have been ${formatValue(action)}.`);
    done();
  };
  return el(
    "div.correction",
    el("div.row.spread", el("span.muted", "It should have been"), button("Cancel", done, ".quiet")),
    choices(continuous ? [] : actions, choose),
  );
}
