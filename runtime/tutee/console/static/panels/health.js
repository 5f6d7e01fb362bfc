// The loop's timing, and the health of each part.

import { lineChart } from "../charts.js";
import { live } from "../connection.js";
import { count, el, facts, fill, withCode, sentence, formatValue } from "../ui.js";

const KEPT = 60; // samples, one a second

export default { title: "Health", mount };

function mount(root) {
  const samples = [];
  const show = () => {
    if (!root.hidden && samples.length) fill(root, el("div.stack", report(live.status, samples)));
  };
  root.addEventListener("shown", show);
  setInterval(() => {
    if (!live.status || live.problem) return;
    samples.push(live.status.loop);
    if (samples.length > KEPT) samples.shift();
    show();
  }, 1000);
}

function report(
  { state, reason, loop, robot, speech, processes, warnings, skills, version },
  samples,
) {
  const missed = samples.slice(1).map((each, i) => Math.max(each.missed - samples[i].missed, 0));
  const timing = (name, { p50, p99, max }) =>
    el(
      "tr",
      el("th", { scope: "row" }, name),
      [p50, p99, max].map((us) => el("td", micros(us))),
    );
  const arm = `${robot.model}, ${robot.simulated ? "simulated" : "real"}`;
  const vitals = Object.entries(robot.vitals ?? {}).map(([name, v]) => `${name} ${formatValue(v)}`);
  const hearing = speech.microphone ? `Listening on ${speech.microphone}` : "Not listening";
  return [
    warnings.map((warning) => el("p.note", withCode(warning))),
    el(
      "ul.list",
      part("Robot", state !== "fault", state === "fault" ? reason : [arm, ...vitals].join(" · ")),
      part("Control", loop.realtime, loop.realtime ? "Real-time priority" : loop.advice),
      part("Service", true, `Version ${version} · ${count(skills, "skill")}`),
      part("Speech", processes.speech && !speech.problem, speech.problem ?? hearing),
    ),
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

const part = (name, isWell, about) =>
  el(
    "li",
    el("p.grow", el("span.name", name), el("span.muted", withCode(sentence(about)))),
    el(isWell ? "span.badge.well" : "span.badge", isWell ? "OK" : "Check"),
  );
