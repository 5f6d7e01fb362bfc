// The bar under the arm: guide, record, name.

import { address, go } from "./address.js";
import { guide, isOff } from "./arm.js";
import { command, query, stop, watch } from "./connection.js";
import { findName } from "./format.js";
import { act, notify } from "./notice.js";
import { $, button, el, fill, form, nameInput, render, reporting } from "./ui.js";

const bar = $("#toolbar");

export function mountToolbar() {
  watch(
    ({ state, recording: { state: phase, problem }, robot }) =>
      phase === "ended" ? { phase, problem } : { phase, problem, state, gripper: opening(robot) },
    (now) => {
      if (now.problem) notify(now.problem, { bad: true });
      if (now.phase === "ended") askForName();
      else fill(bar, controls(now));
    },
  );
}

const opening = ({ gripper }) => (gripper === null ? null : gripper > 0.9 ? "open" : "closed");

function controls({ phase, state, gripper }) {
  if (phase === "none" && (isOff(state) || state === "moving")) return [];
  const able = { disabled: isOff(state) || state === "moving" };
  const grip = () => command("robot.gripper", { opening: gripper === "open" ? 0 : 1 });
  const record = async () => (await guide()) && command("record.start");
  return [
    phase === "on" && el("span.recording", "Recording"),
    state === "guiding"
      ? phase === "none" && button("Hold", stop, ".instant")
      : button("Guide", guide, "", able),
    gripper && button(gripper === "open" ? "Grip" : "Release", grip, "", able),
    phase === "on"
      ? button("Finish", () => command("record.end").then(stop), ".primary")
      : button("Record", record, ".primary.record"),
  ];
}

/** A new recording is most likely of the skill that is open. */
function askForName() {
  const [tab, open = "", section] = address();
  const name = nameInput("Name this skill", { value: tab === "skills" && open });
  const choices = saveChoices(name, section === "correct" && open);
  const save = async ({ name: skill, how }) => {
    if (!how) return; // Enter came before the choices did
    const params = { skill, replace: how === "replace" };
    const taught = await act("record.finish", params, (result) => describeTaught(result, how));
    go("skills", taught.skill);
  };
  const discard = () => act("record.cancel", {}, "The recording is discarded.");
  fill(bar, form(".row", save, name, choices, button("Discard", discard)));
  name.select();
}

/**
 * Submit buttons that say what the name in `input` will do, and give that as `how`: a new skill,
 * one more demonstration, or one in place of all. The skill being `corrected` is only replaced.
 */
export function saveChoices(input, corrected) {
  const node = el("div.row.fixed");
  const choice = (label, value, style = "") => el(`button${style}`, { name: "how", value }, label);
  const choices = (known) => {
    if (!known) return choice("Save", "new", ".primary");
    if (known === corrected) return choice("Replace", "replace", ".primary");
    return [choice("Add to it", "add", ".primary"), choice("Replace", "replace")];
  };
  reporting(async () => {
    const names = (await query("skill.list")).map(({ skill }) => skill);
    input.oninput = () => render(node, findName(names, input.value), choices);
    input.oninput();
  })();
  return node;
}

export function describeTaught({ skill, notes }, how) {
  const did = {
    new: `Learned ${skill}.`,
    add: `Added to what ${skill} was shown before.`,
    replace: `Learned ${skill} afresh. Its earlier form is under Versions.`,
  };
  return [did[how], ...notes].join(" ");
}
