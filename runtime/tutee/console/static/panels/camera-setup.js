// The steps that set the camera up: which one, its model, its calibration and the empty table.

import { move } from "../arm.js";
import { live, request } from "../connection.js";
import { millimetres } from "../format.js";
import { act, notify } from "../notice.js";
import * as ui from "../ui.js";

const { button, el, render } = ui;
const HOW_TO_CALIBRATE =
  "Print the tag, and have the gripper hold it 10 cm above the table, facing the camera.";

export const isCalibrating = () => live.status.run?.what === "calibrating the camera";

/** Returns a function that brings `node` up to date with `camera.status` and `camera.equipment`. */
export function setupSteps(node) {
  const [source, model, lens, table] = Array.from({ length: 4 }, () => el("li"));
  ui.fill(node, el("h3", "Setting up"), el("ul.list.setup", source, model, lens, table));
  return ({ calibration, knows_table }, equipment, hasPicture) => {
    const { choices, lacks_model, is_installing, install_problem } = equipment;
    render(source, [equipment.source, choices], sourceStep);
    render(model, lacks_model && [is_installing, install_problem], (s) => s && modelStep(s));
    render(lens, hasPicture && [calibration, isCalibrating()], (s) => s && calibrationStep(s));
    render(table, hasPicture && calibration && [knows_table], (s) => s && tableStep(s));
  };
}

/** From udev's name, such as usb-Acme_Webcam_0042-video-index0. */
const nameOf = (source) =>
  `${source}`.replace(/^.*\/(?:usb-)?(.*)-video-index0$/, (_, name) => name.replaceAll("_", " "));

function sourceStep([source, choices]) {
  if (!choices) return ui.titled("Camera", `${nameOf(source)}, as tutee.toml says`);
  const choose = (chosen) => () =>
    act("camera.choose", { source: chosen }, chosen ? `Using ${nameOf(chosen)}.` : "It is off.");
  const use = (each) => button(`Use ${nameOf(each)}`, choose(each), source ? "" : ".primary");
  const none = choices.length ? "Choose one." : "Plug a USB camera into the robot's computer.";
  return [
    ui.titled("Camera", source ? nameOf(source) : none),
    choices.filter((each) => each !== source).map(use),
    source && button("Turn off", choose(null), ".quiet"),
  ];
}

function modelStep([isInstalling, problem]) {
  if (isInstalling) return ui.titled("The model", "Fetching it…");
  const install = () => act("camera.install", {}, "The robot's computer is fetching the model.");
  return [
    ui.titled("The model", "It tells things apart. 88 MB are fetched from Hugging Face, once."),
    button("Install", install, ".primary"),
    ui.note(problem),
  ];
}

function calibrationStep([calibration, isUnderWay]) {
  if (isUnderWay) return ui.titled("Calibration", "Under way. It takes about a minute.");
  const tag = async () => {
    ui.download(await (await request("tag", {})).blob(), "tag-0.svg");
    notify("Print the tag at its own size, and glue it on stiff card.");
  };
  const done = calibration?.error
    ? `Good to ${millimetres(calibration.error)}`
    : "Set by a program";
  return [
    ui.titled("Calibration", calibration ? done : HOW_TO_CALIBRATE),
    el(
      "div.row",
      button("Tag to print", tag, ".quiet"),
      button("Calibrate", () => move("camera.calibrate"), calibration ? "" : ".primary"),
    ),
  ];
}

function tableStep([isKnown]) {
  const learn = () => act("camera.learn_table", {}, "It knows the empty table now.");
  return [
    ui.titled("The table", isKnown ? "Learned" : "Clear it, and move the arm aside."),
    button("It is empty now", learn, isKnown ? "" : ".primary"),
  ];
}
