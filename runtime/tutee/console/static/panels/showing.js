// Showing a job: the sign that says the robot is watching, and a way to give each step.

import { go } from "../address.js";
import { move } from "../arm.js";
import { live, query, watch } from "../connection.js";
import { act } from "../notice.js";
import * as ui from "../ui.js";

const { $, button, el, fill, render } = ui;

/** The sign stays above the tabs, wherever the demonstration was begun. */
export function mountShowing() {
  const finish = async () => go("plans", (await act("plan.finish", {}, ({ words }) => words)).plan);
  const cancel = () => act("plan.cancel", {}, "The demonstration is discarded.");
  watch(
    ({ showing }) => showing,
    (plan) => {
      $("#showing").hidden = !plan;
      const title = el("p.grow", el("span.eyebrow", "Watching"), el("span.name", plan));
      const buttons = [
        button("Cancel", cancel, ".quiet"),
        button("Learn the job", finish, ".primary"),
      ];
      fill($("#showing"), plan && el("div.row", title, buttons));
    },
  );
}

export async function beginShowing(plan) {
  await act("plan.begin", { plan }, `It is watching. Show ${plan}, step by step.`);
  go("plans");
}

export function stepForm(view) {
  const node = el("div");
  const play = ({ skill, at }) => move("skill.play", { skill, at: at || null });
  const objects = () => Object.keys(live.world?.objects ?? {}).sort();
  const refresh = view.follow("change", async () => {
    const skills = (await query("skill.list")).map(({ skill }) => skill);
    render(node, [skills, objects()], ([, names]) => {
      if (!skills.length) return ui.note("A job is made of skills. Teach one under Skills first.");
      const targets = { "": "As taught", ...Object.fromEntries(names.map((name) => [name, name])) };
      return ui.form(
        ".fields",
        play,
        ui.labelled("Skill", ui.select("Skill", skills, { name: "skill" })),
        ui.labelled("At", ui.select("At", targets, { name: "at", value: "" })),
        el("button", "Do it"),
      );
    });
  });
  view.watch(objects, refresh);
  return [node, el("p.muted", "Give each step here or under Talk, or guide the arm through them.")];
}
