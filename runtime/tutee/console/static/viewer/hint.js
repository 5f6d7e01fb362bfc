// The line over the 3D view that says what to do next.

import { watch } from "../connection.js";
import { $ } from "../ui.js";

export function mountHint() {
  watch(nextStep, (text) => ($("#hint").textContent = text));
}

function nextStep({ state, robot: { simulated }, recording, showing }) {
  const how = simulated ? "Drag the ring" : "Move the arm";
  if (recording.state === "on") return `${how} to show the motion, then press Finish.`;
  if (recording.state === "ended") return "Name the skill that this shows.";
  if (state === "disabled") return "Press Enable to begin.";
  if (state === "guiding" && showing) return `${how} through the job, then press Learn the job.`;
  if (state === "guiding") return `${how} to where the skill begins, then press Record.`;
  if (!simulated) return "";
  if (state === "holding") return "Drag the ring to guide the arm, or elsewhere to look around.";
  return state === "moving" ? "Take hold of the ring to interrupt it." : "";
}
