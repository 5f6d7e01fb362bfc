// Asking the arm to yield or to move, from anywhere on the page.

import { command, commandAfterHold, live } from "./connection.js";
import { act, notify } from "./notice.js";
import { button } from "./ui.js";

export const isOff = (state) => state === "disabled" || state === "fault";

/** Whether the arm is now guided. One that would drop waits for a person to hold it. */
export async function guide() {
  if (live.status.state === "guiding") return true;
  try {
    await command("robot.guide");
    return true;
  } catch (error) {
    if (error.code !== "hold_the_arm") throw error;
    const confirm = () =>
      act("robot.guide", { holding: true }, "The arm is limp. Press Hold before you let go.");
    notify("This arm goes limp when guided. Take hold of it first.", {
      action: button("I am holding it", confirm),
    });
    return false;
  }
}

/** A simulated hand that is pressing a button has let go. Nobody can know that of a real one. */
export function move(method, params) {
  const isHeld = live.status.robot.simulated && live.status.state === "guiding";
  return (isHeld ? commandAfterHold : command)(method, params);
}
