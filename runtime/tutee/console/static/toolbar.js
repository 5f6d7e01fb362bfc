// The bar under the arm: guide, record, name.

import { command, commandAfterHold, emit, live, on, stop, watch } from "./connection.js";
import { isOff } from "./state.js";
import { $, button, el, fill, form, input, notify } from "./ui.js";

const bar = $("#toolbar");
let openSkill = ""; // a new recording is most likely another demonstration of it

export function mountToolbar() {
  on("skill.opened", (name) => (openSkill = name));
  watch(
    ({ state, recording, robot }) =>
      recording.state === "ended"
        ? { phase: "ended", problem: recording.problem }
        : { phase: recording.state, problem: recording.problem, state, gripper: opening(robot) },
    ({ phase, problem, state, gripper }) => {
      if (problem) notify(problem, { bad: true });
      if (phase === "ended") return askForName();
      const able = { disabled: isOff(state) || state === "moving" };
      const grip = () => command("robot.gripper", { opening: gripper === "open" ? 0 : 1 });
      fill(
        bar,
        phase === "on" && el("span.recording", "Recording"),
        state === "guiding"
          ? phase === "none" && button("Hold", stop, ".instant")
          : button("Guide", guide, "", able),
        gripper && button(gripper === "open" ? "Grip" : "Release", grip, "", able),
        phase === "on"
          ? button("Finish", () => command("record.end").then(stop), ".primary")
          : button("Record", record, ".primary.record", able),
      );
    },
  );
}

const opening = ({ gripper }) => (gripper === null ? null : gripper > 0.9 ? "open" : "closed");

/** Whether the arm is now guided. One that would drop waits for a person to hold it. */
export async function guide() {
  try {
    await command("robot.guide");
    return true;
  } catch (error) {
    if (error.code !== "hold_the_arm") throw error;
    const confirm = async () => {
      await command("robot.guide", { holding: true });
      notify("The arm is limp. Press Hold before you let go.");
    };
    notify("This arm goes limp when guided. Take hold of it first.", {
      action: button("I am holding it", confirm),
    });
    return false;
  }
}

/** A simulated hand that is pressing Play has let go. Nobody can know that of a real one. */
export function play(skill) {
  const isHeld = live.status.robot.simulated && live.status.state === "guiding";
  return (isHeld ? commandAfterHold : command)("skill.play", { skill });
}

async function record() {
  if (live.status.state === "guiding" || (await guide())) await command("record.start");
}

function askForName() {
  const name = input("Name this skill", { required: true, maxlength: 100, value: openSkill });
  const save = async () => {
    const taught = await command("record.finish", { skill: name.value });
    notify([`Learned ${taught.skill}.`, ...taught.notes].join(" "));
    emit("skill.open", taught.skill);
  };
  const discard = button("Discard", () => command("record.cancel"));
  fill(bar, form(save, name, el("button.primary", "Save"), discard));
  name.select();
}
