// Stop, the robot's state, and the sign that says when either cannot be trusted.

import { command, live, on, query, stop, watch } from "./connection.js";
import { $, el, fill, notify, withCode, reporting, sentence } from "./ui.js";

export const isOff = (state) => state === "disabled" || state === "fault";

export function mountState() {
  const halt = () =>
    stop().catch(() => notify("Stop did not reach the robot. Use its own stop.", { bad: true }));
  $("#stop").onpointerdown = halt;
  $("#stop").onclick = ({ detail }) => detail || halt(); // a key or a screen reader has no pointer
  addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && halt(), true);

  const power = $("#power");
  power.onclick = reporting(() =>
    isOff(live.status.state) ? command("robot.enable") : query("robot.disable"),
  );
  watch(
    ({ state }) => isOff(state),
    (off) => {
      power.hidden = false;
      power.textContent = off ? "Enable" : "Disable";
      power.className = off ? "primary" : "";
    },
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
          withCode(reason),
        ]
      : [el("strong", `Fault: ${reason}. `), "Clear the cause, then press Enable."],
  );
}
