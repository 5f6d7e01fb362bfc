// What the robot did last, with good, bad and a correction.

import { command, emit, on, query } from "./connection.js";
import { choices } from "./questions.js";
import { guide } from "./toolbar.js";
import { $, button, el, fill, formatValue, notify, refresher, render } from "./ui.js";

const root = $("#last-action");
const [title, buttons, editor] = [el("span.name"), el("div.row.fixed"), el("div.editor")];
let latest = null; // a task's decision, or a skill's run
let shown = null; // the same, except that it stays while it is being corrected

export function mountLastAction() {
  const heading = el("p.grow", el("span.eyebrow", "Last action"), title);
  fill(root, el("div.row", heading, buttons), editor);
  on("connected", () => closeEditor((latest = null)));
  on("task.acted", (acted) => refresh((latest = acted)));
  on("decision.corrected", (corrected) => {
    const isLatest = latest?.task === corrected.task && latest.decision === corrected.decision;
    if (isLatest) refresh((latest = corrected));
  });
  on("run", ({ run, skill, outcome, reason, began_at, went_wrong }) => {
    if (outcome === "waiting" || outcome === "running") return;
    if (outcome !== "done" && reason) notify(reason, { bad: went_wrong });
    if (skill && began_at && run !== latest?.run) refresh((latest = { skill, outcome }));
  });
}

const refresh = refresher(async () => {
  const rated = latest?.task ? await query("feedback.list") : [];
  if (editor.firstChild) return;
  shown = latest;
  root.hidden = !shown;
  if (!shown) return;
  const { skill, outcome, task, decision, action } = shown;
  title.textContent = skill ? `${skill}, ${outcome}` : `${task}: ${formatValue(action)}`;
  if (skill) render(buttons, { skill }, skillButtons);
  else if (rated.includes(task)) render(buttons, { task }, ratingButtons);
  else render(buttons, { task, decision, action }, decisionButtons);
});

function skillButtons({ skill }) {
  return button("Correct", async () => {
    emit("skill.open", skill);
    if (await guide())
      notify(`Take the arm to where ${skill} begins, and record it as it should be.`);
  });
}

/** The daemon shares a rating among a task's recent actions, so these outlast a decision. */
function ratingButtons({ task }) {
  const rate = async (value) => {
    await command("feedback.give", { task, value });
    notify(`Noted, for ${task}.`);
  };
  return [
    button("Good", () => rate(1)),
    button("Bad", () => rate(-1)),
    button("Correct", () => openEditor(shown)),
  ];
}

function decisionButtons(decided) {
  const { task, decision, action } = decided;
  const approve = async () => {
    await command("task.answer", decided);
    notify(`Learned: ${formatValue(action)} was right.`);
  };
  const reject = async () => {
    const others = (await actionsOf(task)).filter((each) => each !== action);
    await (others.length === 1 ? correct(task, decision, others[0]) : openEditor(decided));
  };
  return [
    button("Good", approve),
    button("Bad", reject),
    button("Correct", () => openEditor(decided)),
  ];
}

function openEditor({ task, decision }) {
  return editCorrection(editor, task, decision, closeEditor);
}

const closeEditor = () => refresh(fill(editor));

/** Fills `node` with the actions that a decision could have had. Choosing one moves nothing. */
export async function editCorrection(node, task, decision, done) {
  const cancel = button("Cancel", done, ".quiet.instant");
  const heading = el("div.row.spread", el("span.muted", "It should have been"), cancel);
  const box = el("div.correction", heading);
  fill(node, box); // before the reply comes, so that no newer decision takes this one's place
  const choose = (action) => correct(task, decision, action).then(done);
  box.append(choices(await actionsOf(task), choose));
}

async function actionsOf(task) {
  const { actions, continuous } = await query("task.show", { task, recent: 1 });
  return continuous ? [] : actions;
}

async function correct(task, decision, action) {
  await command("task.answer", { task, decision, action });
  emit("decision.corrected", { task, decision, action });
  notify(`Learned: it should have been ${formatValue(action)}.`);
}
