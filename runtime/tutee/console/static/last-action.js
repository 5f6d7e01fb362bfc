// What the robot did last, with good, bad and a correction.

import { go } from "./address.js";
import { guide } from "./arm.js";
import { emit, on, query } from "./connection.js";
import { formatValue } from "./format.js";
import { act, notify, refresher } from "./notice.js";
import { numberForm, optionButtons } from "./questions.js";
import { $, button, el, fill, render, reporting } from "./ui.js";

const LOOKED_BACK = 20; // decisions
const SETTLED = 2000; // milliseconds after which a press cannot be meant for the decision before
const root = $("#last-action");
const [kind, title] = [el("span.eyebrow"), el("span.name")];
const [buttons, editor] = [el("div.row.fixed"), el("div.editor")];
let latest = null; // a task's decision, or a skill's run
let shown = null; // the same, except that it stays while it is being corrected
let shownSince = 0;

const hasEnded = ({ outcome }) => outcome !== "waiting" && outcome !== "running";
const hasPlayed = (run) => hasEnded(run) && run.skill && run.began_at;

export function mountLastAction() {
  fill(root, el("div.row", el("p.grow", kind, title), buttons), editor);
  const restore = async () => {
    latest = null;
    const played = (await query("run.list")).findLast(hasPlayed);
    latest ??= played;
    closeEditor();
  };
  on("connected", reporting(restore));
  on("change task.corrected answered", refresh);
  on("task.acted", (acted) => refresh((latest = acted)));
  on("run", (run) => {
    if (!hasEnded(run)) return;
    const told = [run.outcome !== "done" && run.reason, ...run.notes].filter(Boolean);
    if (told.length) notify(told.join(" "), { bad: run.went_wrong });
    if (hasPlayed(run) && run.run !== latest?.run) refresh((latest = run));
  });
}

const refresh = refresher(async () => {
  const subject = latest && (await (latest.task ? decisionOf : runOf)(latest).catch(ifRemoved));
  if (editor.firstChild) return;
  if (subject?.decision !== shown?.decision) shownSince = performance.now();
  shown = subject;
  root.hidden = !shown;
  if (!shown) return;
  const { skill, run, result, task, decision, action, isRated } = shown;
  kind.textContent = task ? "Last decision" : "Last run";
  title.textContent = task ? `${task}: ${formatValue(action)}` : `${skill}, ${result}`;
  if (!task) render(buttons, { skill, run }, runButtons);
  else if (isRated) render(buttons, { task }, ratingButtons);
  else render(buttons, { task, decision, action }, decisionButtons);
});

function ifRemoved(error) {
  if (!error.code?.startsWith("unknown_")) throw error;
  return null;
}

/** It has a `run` only while the daemon would take a verdict on that one. */
async function runOf({ skill, run, outcome, achieved }) {
  const outcomes = await query("skill.outcomes", { skill });
  return {
    skill,
    run: outcomes.run === run && run,
    result: achieved === false ? "failed" : outcome,
  };
}

/** Its `action` is the teacher's, once they have given one here or anywhere else. */
async function decisionOf({ task, decision, action }) {
  const [{ recent }, rated] = await Promise.all([
    query("task.show", { task, recent: LOOKED_BACK }),
    query("feedback.list"),
  ]);
  const answer = recent.find((each) => each.decision === decision)?.answer;
  return { task, decision, action: answer ?? action, isRated: rated.includes(task) };
}

function runButtons({ skill, run }) {
  const judge = async (good) => {
    await act("skill.judge", { run, good }, `Noted: ${skill} went ${good ? "well" : "badly"}.`);
    emit("judged");
  };
  const correct = () => {
    go("skills", skill, "correct");
    return guide();
  };
  return [
    run && [button("Good", () => judge(true)), button("Bad", () => judge(false))],
    button("Correct", correct),
  ];
}

/**
 * These outlast a decision, as such a task may decide several times a second. While it does, a
 * rating names none, and the daemon shares it among those of a reaction time ago.
 */
function ratingButtons({ task }) {
  const rate = (value) => {
    const decision = performance.now() - shownSince > SETTLED ? shown.decision : null;
    return act("feedback.give", { task, value, decision }, `Noted, for ${task}.`);
  };
  return [
    button("Good", () => rate(1)),
    button("Bad", () => rate(-1)),
    button("Correct", () => openEditor(shown)),
  ];
}

function decisionButtons(decided) {
  const { task, decision, action } = decided;
  const approve = () => act("task.answer", decided, `Learned: ${formatValue(action)} was right.`);
  const reject = async () => {
    const { actions, continuous } = await query("task.show", { task, recent: 1 });
    const others = continuous ? [] : actions.filter((each) => each !== action);
    await (others.length === 1 ? correct(task, decision, others[0]) : openEditor(decided));
  };
  return [
    button("Good", approve),
    button("Bad", reject),
    button("Correct", () => openEditor(decided)),
  ];
}

const openEditor = ({ task, decision }) => editCorrection(editor, task, decision, closeEditor);
const closeEditor = () => refresh(fill(editor));

/** Fills `node` with the actions that a decision could have had. Choosing one moves nothing. */
export async function editCorrection(node, task, decision, done) {
  const cancel = button("Cancel", done, ".quiet.instant");
  const heading = el("div.row.spread", el("span.muted", "It should have been"), cancel);
  const box = el("div.correction", heading);
  fill(node, box); // before the reply comes, so that no newer decision takes this one's place
  const choose = (action) => correct(task, decision, action).then(done);
  const { actions, continuous } = await query("task.show", { task, recent: 1 });
  box.append((continuous ? numberForm : optionButtons)(actions, choose));
}

async function correct(task, decision, action) {
  const learned = `Learned: it should have been ${formatValue(action)}.`;
  await act("task.answer", { task, decision, action }, learned);
  emit("answered");
}
