// The health of each part, and the loop's timing.

import { lineChart } from "../charts.js";
import { live, query } from "../connection.js";
import { count, dotted, formatValue, sentence } from "../format.js";
import { el, facts, fill, message, note, render, titled } from "../ui.js";

const KEPT = 60; // samples, one a second
const PARTS = ["Robot", "Control", "Service", "Speech", "Camera"];

export default { title: "Health", mount };

function mount(view) {
  const [parts, fault, timing] = [el("div.stack"), el("div"), el("div.stack")];
  const samples = [];
  let camera;
  fill(view.node, parts, fault, timing);
  view.watch(
    (status) => (live.problem ? unknown(live.problem) : conditions(status, camera)),
    (now) => render(parts, now, describe),
  );
  view.watch(
    ({ processes }) => !live.problem && Boolean(processes.control),
    (isRunning) => (timing.hidden = !isRunning),
  );
  const sample = view.follow("", async () => {
    samples.push(live.status.loop);
    if (samples.length > KEPT) samples.shift();
    fill(timing, loopReport(samples));
    camera = await query("camera.status");
  });
  view.every(1000, sample);
  view.follow("state", async () => render(fault, (await query("fault.list")).at(-1), lastFault));
}

/** A control process that died has been replaced within seconds, and this is what tells of it. */
const lastFault = (fault) =>
  fault &&
  note(`The last fault, at ${new Date(1000 * fault.at).toLocaleString()}: ${fault.reason}`);

/** Without the service, nothing is known of the others. */
const unknown = (problem) => ({
  warnings: [],
  parts: PARTS.map((name) =>
    name === "Service" ? [name, "Check", problem] : [name, "Unknown", ""],
  ),
});

function conditions(
  { state, reason, loop, robot, speech, processes, warnings, skills, version },
  camera,
) {
  const vitals = Object.entries(robot.vitals ?? {}).map(([name, v]) => `${name} ${formatValue(v)}`);
  const arm = dotted(`${robot.model}, ${robot.simulated ? "simulated" : "real"}`, ...vitals);
  const judged = (problem, well) => (problem ? ["Check", problem] : ["OK", well]);
  // A new process has an id before it has taken over.
  const isControlLost = !processes.control || (state === "fault" && /control process/.test(reason));
  const late = !loop.realtime && loop.advice;
  const hearing = speech.microphone
    ? ["OK", `Listening on ${speech.microphone}`]
    : ["Off", "Not listening"];
  const isSeeing = camera?.is_on && !camera.problem.startsWith("No [camera]");
  const seeing = isSeeing
    ? judged(camera.problem, count(camera.seen.length, "thing") + " in view")
    : ["Off", "No camera"];
  const rows = [
    judged(state === "fault" && reason, arm),
    judged(isControlLost ? "Its process was lost" : late, "Real-time priority"),
    ["OK", `Version ${version} · ${count(skills, "skill")}`],
    speech.problem
      ? [speech.problem.startsWith("Listening is off") ? "Off" : "Check", speech.problem]
      : processes.speech
        ? hearing
        : ["Off", "Not running"],
    seeing,
  ];
  return { warnings, parts: rows.map((row, i) => [PARTS[i], ...row]) };
}

function describe({ warnings, parts }) {
  const badges = { OK: "span.badge.well", Check: "span.badge" };
  const row = ([name, condition, about]) =>
    el(
      "li",
      titled(name, message(sentence(about))),
      el(badges[condition] ?? "span.badge.off", condition),
    );
  return [warnings.map(note), el("ul.list", parts.map(row))];
}

function loopReport(samples) {
  const loop = samples.at(-1);
  const missed = samples.slice(1).map((each, i) => Math.max(each.missed - samples[i].missed, 0));
  const timing = (name, { p50, p99, max }) =>
    el(
      "tr",
      el("th", { scope: "row" }, name),
      [p50, p99, max].map((us) => el("td", micros(us))),
    );
  return [
    el("h3", "Control loop"),
    facts({
      Rate: `${loop.rate_hz} Hz`,
      Ticks: loop.ticks.toLocaleString("en"),
      Missed: loop.missed.toLocaleString("en"),
    }),
    el(
      "table",
      el(
        "tr",
        el("td"),
        ["Median", "99%", "Worst"].map((name) => el("th", name)),
      ),
      timing("Woke late by", loop.late_us),
      timing("Computed for", loop.compute_us),
    ),
    missed.length > 1 &&
      lineChart({
        label: "Missed ticks in each second",
        xs: [...missed.keys()],
        lines: { "Missed ticks a second": missed },
        top: 2 * Math.ceil(Math.max(...missed, 4) / 2),
        format: String,
        ends: [`${missed.length} s ago`, "now"],
      }),
  ];
}

const micros = (us) => (us < 1000 ? `${formatValue(us)} µs` : `${formatValue(us / 1000)} ms`);
