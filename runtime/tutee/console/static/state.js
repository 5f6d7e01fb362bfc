// The robot's state, and the sign that says when it or Stop cannot be trusted.

import { isOff } from "./arm.js";
import { command, live, on, query, watch } from "./connection.js";
import { sentence } from "./format.js";
import { $, button, el, fill, message } from "./ui.js";

export function mountState() {
  watch(
    ({ state }) => isOff(state),
    (off) =>
      fill(
        $("#power"),
        off
          ? button("Enable", () => command("robot.enable"), ".primary")
          : button("Disable", () => query("robot.disable")),
      ),
  );

  let before;
  on("frame", () => {
    const { state, reason, run } = live.status ?? {};
    const shown = live.problem
      ? ["lost", live.problem]
      : [state, state === "moving" && run ? run.what : reason];
    if (before !== (before = shown.join())) show(...shown);
  });
}

function show(state, reason) {
  const lost = state === "lost";
  const alarming = lost || state === "fault";
  document.body.dataset.state = state;
  $("#state").textContent = lost ? "No link" : sentence(state);
  $("#reason").textContent = alarming ? "" : sentence(reason);
  $("#alarm").hidden = !alarming;
  fill(
    $("#alarm"),
    lost
      ? [
          el("strong", "No link: the robot may still be moving, and Stop may not reach it. "),
          message(reason),
        ]
      : [el("strong", `Fault: ${reason}. `), "Clear the cause, then press Enable."],
  );
}
