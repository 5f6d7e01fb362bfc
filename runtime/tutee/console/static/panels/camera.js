// The camera: its picture with what was found, its calibration, and lessons by a click.

import { href } from "../address.js";
import { move } from "../arm.js";
import { query, request } from "../connection.js";
import { count, dotted, millimetres, percent } from "../format.js";
import { act, notify } from "../notice.js";
import * as ui from "../ui.js";
import { thingAddress } from "./thing.js";

const { button, el, fill, render } = ui;
const EVERY = 400; // milliseconds between looks
const NO_CAMERA =
  "Name a camera as `source` under `[camera]` in tutee.toml, and restart the daemon.";

export default { title: "Camera", mount };

function mount(view) {
  const picture = new Picture();
  const [problem, lesson, setup, seen, known] = Array.from({ length: 5 }, () => el("div.stack"));
  fill(view.node, problem, picture.node, lesson, setup, seen, known);

  const refresh = view.follow("change", async () => {
    const status = await query("camera.status");
    const { is_on, is_starting, calibration, knows_table, frames } = status;
    if (frames) await picture.load(frames);
    const hasPicture = !picture.node.hidden;
    render(problem, [is_on, is_starting, status.problem], () =>
      is_on
        ? ui.note(is_starting ? "The camera is starting." : status.problem)
        : ui.empty("No camera", NO_CAMERA),
    );
    render(lesson, hasPicture && knows_table, (can) => can && lessonForm(picture));
    render(setup, [hasPicture, calibration, knows_table], () => hasPicture && setupSteps(status));
    render(seen, status.seen.map(sighting), seenList);
    render(known, status.things, knownList);
  });
  view.every(EVERY, refresh);
}

/** Owns the latest frame, and the `pixel` that was clicked in it. */
class Picture {
  pixel = null;
  #frame;
  #canvas = el("canvas", { role: "img", "aria-label": "The camera's picture" });
  #mark = el("span.mark", { hidden: true });
  node = el("div.picture", { hidden: true }, this.#canvas, this.#mark);

  constructor() {
    this.#canvas.onclick = ({ offsetX, offsetY, target }) =>
      this.point([offsetX / target.clientWidth, offsetY / target.clientHeight]);
  }

  /** At these shares of its width and height, or at nothing. */
  point(shares) {
    const { width, height } = this.#canvas;
    this.pixel = shares && [Math.floor(shares[0] * width), Math.floor(shares[1] * height)];
    this.#mark.hidden = !shares;
    if (shares)
      [this.#mark.style.left, this.#mark.style.top] = shares.map((share) => `${100 * share}%`);
  }

  /** If there is none to be had, the status says why. */
  async load(frame) {
    if (frame === this.#frame) return;
    const jpeg = await query("camera.picture", { marked: true }).catch(() => null);
    if (!jpeg) return;
    const bytes = Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0));
    const bitmap = await createImageBitmap(new Blob([bytes]));
    Object.assign(this.#canvas, { width: bitmap.width, height: bitmap.height });
    this.#canvas.getContext("2d").drawImage(bitmap, 0, 0);
    bitmap.close();
    this.#frame = frame;
    if (this.node.hidden) this.node.hidden = false;
  }
}

function lessonForm(picture) {
  const learn = async ({ name }) => {
    await act("camera.learn", { name, pixel: picture.pixel }, ({ text }) => text);
    picture.point(null);
  };
  return [
    ui.form(
      ".row",
      learn,
      ui.nameInput("What it is, such as cup"),
      el("button.primary", "Name it"),
    ),
    el("p.muted", "Click the thing in the picture first, unless it is the only new one."),
  ];
}

function setupSteps({ calibration, knows_table }) {
  const tag = async () => {
    ui.download(await (await request("tag", {})).blob(), "tag-0.svg");
    notify("Print the tag at its own size, and glue it on stiff card.");
  };
  const learnTable = () => act("camera.learn_table", {}, "It knows the empty table now.");
  const calibrated = calibration?.error
    ? `Good to ${millimetres(calibration.error)}`
    : "Set by a program";
  const howToCalibrate = "Have the gripper hold the tag 10 cm above the table, facing the camera.";
  return [
    el("h3", "Setting up"),
    el(
      "ul.list",
      el(
        "li",
        ui.titled("Calibration", calibration ? calibrated : howToCalibrate),
        button("Tag to print", tag, ".quiet"),
        button("Calibrate", () => move("camera.calibrate"), calibration ? "" : ".primary"),
      ),
      calibration &&
        el(
          "li",
          ui.titled("The table", knows_table ? "Learned" : "Clear it, and move the arm aside."),
          button("It is empty now", learnTable, knows_table ? "" : ".primary"),
        ),
    ),
  ];
}

const sighting = ({ name, confidence, is_hidden }) => ({
  name,
  about: dotted(`${percent(Math.round(20 * confidence) / 20)} sure`, is_hidden && "behind the arm"),
});

const seenList = (seen) =>
  seen.length > 0 && [
    el("h3", "In view"),
    ui.list(seen, ({ name, about }) =>
      el("li", ui.titled(name, about, href(...thingAddress({ kind: "object", name })))),
    ),
  ];

function knownList(things) {
  const row = ([name, views]) => {
    const forget = () => act("camera.forget", { name }, `The camera has forgotten the ${name}.`);
    return el(
      "li",
      ui.titled(name, count(views, "view")),
      button("Forget", forget, ".quiet", { "aria-label": `Forget ${name}` }),
    );
  };
  const known = Object.entries(things);
  return known.length > 0 && [el("h3", "Things that it knows"), ui.list(known, row)];
}
