// The list of decision tasks, and a form for a new one.

import { go, href } from "../address.js";
import { query } from "../connection.js";
import { dotted, findName, splitNames } from "../format.js";
import { act } from "../notice.js";
import * as ui from "../ui.js";
import { mountTask } from "./task.js";
import { teacherForm } from "./teacher.js";

const { el, fill, render } = ui;
const EVERY = 2000; // milliseconds, since watching lapses without an event
const WHAT = "A task learns which action to take, and asks when it is unsure.";

export default { title: "Tasks", mount, mountItem: mountTask };

function mount(view) {
  const rows = el("div");
  fill(view.node, ui.folded("Create a task", creationForm()), rows, teacherForm(view));
  const refresh = view.follow("change task.activity teacher", async () =>
    render(
      rows,
      await query("task.list"),
      (tasks) => ui.list(tasks, row) || ui.empty("No tasks yet", WHAT),
    ),
  );
  view.every(EVERY, refresh);
}

function row({ task, actions, running, watched }) {
  const about = dotted(actions.join(", "), running && "running", watched && "watched");
  return el("li", ui.titled(task, about, href("tasks", task)));
}

function creationForm() {
  const create = async ({ task, ...given }) => {
    const [features, actions] = [given.features, given.actions].map(splitNames);
    const [skills, macros] = await Promise.all([query("skill.list"), query("macro.list")]);
    const playable = [...skills.map(({ skill }) => skill), ...Object.keys(macros)];
    const motions = actions.filter((action) => findName(playable, action));
    const plays = motions.length
      ? `The arm will play ${motions.join(", ")}.`
      : "It moves nothing itself.";
    const created = await act(
      "task.create",
      { task, features, actions, motions },
      `Created ${task}. ${plays}`,
    );
    go("tasks", created.task);
  };
  const text = (label, name, placeholder) => ui.field(label, { name, placeholder, required: true });
  return ui.form(
    ".stack",
    create,
    text("Its name", "task", "sort fruit"),
    text("What it sees", "features", "size, colour"),
    text("What it can do", "actions", "keep, drop"),
    el(
      "div.row",
      el("p.muted.grow", "An action with the name of a skill or a plan plays that."),
      el("button.primary", "Create"),
    ),
  );
}
