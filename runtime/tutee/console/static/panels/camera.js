// The camera: its picture with what was found, its calibration, and lessons by a click.

import { href } from "../address.js";
import { query } from "../connection.js";
import { count, dotted, percent } from "../format.js";
import { act } from "../notice.js";
import * as ui from "../ui.js";
import { isCalibrating, setupSteps } from "./camera-setup.js";
import { thingAddress } from "./thing.js";

const { button, el, fill, render } = ui;
const EVERY = 400; // milliseconds between looks
const WHAT = "With a camera over the table, the robot finds things by itself.";

export default { title: "Camera", mount };

function mount(view) {
  const picture = new Picture();
  const [problem, lesson, setup, seen, known] = Array.from({ length: 5 }, () => el("div.stack"));
  const showSetup = setupSteps(setup);
  fill(view.node, picture.node, problem, lesson, setup, seen, known);

  const refresh = view.follow("change", async () => {
    const [status, equipment] = await Promise.all(
      ["camera.status", "camera.equipment"].map((m) => query(m)),
    );
    await picture.load(status.frames);
    const hasPicture = !picture.node.hidden;
    const isAbsent = equipment.source === null && !hasPicture;
    const trouble = status.is_starting ? "The camera is starting." : status.problem;
    // Without a source, a picture is a program's. That is no trouble, nor is a step of the setup.
    const isExpected =
      isCalibrating() || (hasPicture && (!status.calibration || trouble.startsWith("No [camera]")));
    render(problem, [isAbsent, !isExpected && trouble], ([, text]) =>
      isAbsent ? ui.empty("No camera", WHAT) : ui.note(text),
    );
    const canName = hasPicture && status.knows_table && !equipment.lacks_model;
    render(lesson, canName, () => canName && lessonForm(picture));
    showSetup(status, equipment, hasPicture);
    render(seen, status.seen.map(sighting), seenList);
    render(known, status.things, knownList);
  });
  view.every(EVERY, refresh);
}

/** Owns the latest frame, and the `pixel` that was clicked in it. */
class Picture {
  pixel = null;
  #jpeg;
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

  /** If there is none to be had, the old one goes, and the status says why. */
  async load(frames) {
    const jpeg = frames && (await query("camera.picture", { marked: true }).catch(() => null));
    if (jpeg && jpeg !== this.#jpeg) await this.#draw(jpeg);
    this.#jpeg = jpeg;
    if (this.node.hidden !== !jpeg) this.node.hidden = !jpeg;
  }

  async #draw(jpeg) {
    const bytes = Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0));
    const bitmap = await createImageBitmap(new Blob([bytes]));
    Object.assign(this.#canvas, { width: bitmap.width, height: bitmap.height });
    this.#canvas.getContext("2d").drawImage(bitmap, 0, 0);
    bitmap.close();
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
