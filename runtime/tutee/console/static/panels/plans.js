// Whole jobs: their list, and each as a graph with the step that the robot is at.

import { href } from "../address.js";
import { move } from "../arm.js";
import { query } from "../connection.js";
import { count, dotted, sentence } from "../format.js";
import { act } from "../notice.js";
import { planGraph } from "../plan-graph.js";
import * as ui from "../ui.js";
import { followItem, removeButton } from "./item.js";
import { beginShowing, stepForm } from "./showing.js";
import { teacherForm } from "./teacher.js";

const { button, el, fill, render } = ui;
const WHAT = "A plan is a whole job. Show it a few times, or say it under Talk.";

export default { title: "Plans", mount, mountItem: mountPlan };

function mount(view) {
  const [showing, rows] = [el("div.stack"), el("div")];
  fill(view.node, showing, rows, teacherForm(view));
  const begin = ({ name }) => beginShowing(name);
  const newJob = () =>
    ui.form(".row", begin, ui.nameInput("Name a job"), el("button.primary", "Show it"));
  const steps = stepForm(view);
  view.watch(
    (status) => status.showing,
    (plan) => fill(showing, plan ? steps : newJob()),
  );
  view.follow("plan change", async () => {
    const [macros, now] = await Promise.all([query("macro.list"), currentProgress()]);
    const names = [...new Set([...Object.keys(macros), ...(now ? [now.what] : [])])];
    const about = (name) =>
      name === now?.what
        ? now.run
          ? "Running"
          : "Stopped part way"
        : count(macros[name].length, "step");
    render(
      rows,
      names.map((name) => [name, about(name)]),
      (plans) =>
        ui.list(plans, ([name, text]) => el("li", ui.titled(name, text, href("plans", name)))) ||
        ui.empty("No plans yet", WHAT),
    );
  });
}

/** Of the plan that is running, or that can be continued. */
async function currentProgress() {
  const progress = await query("plan.progress");
  return progress?.run || progress?.can_resume ? progress : null;
}

function mountPlan(view, name) {
  const [title, actions, about, graph] = [
    el("div"),
    el("div.row.even"),
    el("div.stack"),
    el("div.stack"),
  ];
  const topics = "plan change question.asked question.closed";
  let asked; // the id of the question that Ask me opened
  let followed; // the step that was last brought into view

  const refresh = followItem(
    view,
    { tab: "plans", name, topics, parts: [title, actions, about, graph] },
    async () => {
      const now = await currentProgress();
      const progress = now?.what === name ? now : null;
      // Steps that were run without being stored have only their progress.
      const plan = await query("plan.get", { plan: name }).catch((error) =>
        progress ? null : Promise.reject(error),
      );
      const remove = removeButton("plans", name, "macro.forget", { macro: name });
      render(title, Boolean(plan), () => ui.heading(name, href("plans"), plan && remove));
      const [canResume, canRun] = [progress?.can_resume, plan && !progress?.run];
      render(actions, [canResume, canRun, plan?.steps], () => [
        canResume && button("Continue", () => move("plan.resume"), ".primary"),
        canRun &&
          button("Run", () => move("macro.play", { macro: name }), canResume ? "" : ".primary"),
        canRun && button("Show it again", () => beginShowing(name)),
      ]);
      const isAsking = (await query("question.list")).some(({ question }) => question === asked);
      render(about, [plan, isAsking], () => plan && describe(plan, !isAsking && ask));
      render(graph, [plan, progress], () => [
        progress?.it && el("p.muted", `At the ${progress.it}.`),
        planGraph((progress ?? plan).graph, progress?.step),
        plan?.recoveries.length > 0 && [
          el("h3", "Recoveries"),
          ui.list(plan.recoveries, (each) => el("li", sentence(each))),
        ],
      ]);
      if (followed !== (followed = progress?.step)) {
        graph.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
      }
    },
  );
  async function ask() {
    const told = ({ question_id, words }) =>
      question_id ? "Its question is above the tabs." : words;
    asked = (await act("plan.ask", { plan: name }, told)).question_id;
    refresh();
  }
}

function describe({ words, question, question_id, unsettled, demonstrations }, ask) {
  const left = unsettled.length > 0 && `${count(unsettled.length, "question")} left`;
  const shown = demonstrations > 0 && count(demonstrations, "demonstration");
  return [
    el("p", words),
    !question_id && ui.note(question),
    el(
      "div.row",
      el("p.muted.grow", dotted(shown, left)),
      left && !question_id && ask && button("Ask me", ask),
    ),
  ];
}
