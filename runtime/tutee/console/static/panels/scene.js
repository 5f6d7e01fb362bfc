// The tool and what surrounds it: readouts, small moves, and the list of objects and obstacles.

import { href } from "../address.js";
import { move } from "../arm.js";
import { live } from "../connection.js";
import { centimetres, degrees, dotted, percent } from "../format.js";
import * as ui from "../ui.js";
import * as g from "../viewer/geometry.js";
import { viewer } from "../viewer/viewer.js";
import { addingForm, mountThing, pickThing, thingAddress } from "./thing.js";

const { button, el, fill, render } = ui;
const STEPS = { small: [0.002, 1], medium: [0.01, 5], large: [0.05, 15] }; // metres, and degrees
const ANGLES = ["Roll", "Pitch", "Yaw"];

export default { title: "Scene", mount, mountItem: mountThing };

function mount(view) {
  const rows = el("div");
  const adding = ui.folded("Add an object or an obstacle");
  fill(view.node, toolReadout(view), ui.folded("Move the tool", jog()), adding, rows);
  view.draw({ pick: pickThing });
  view.follow("arm", async () => adding.children.length > 1 || adding.append(await addingForm()));
  view.watch(
    () => live.world && listed(live.world),
    (things) =>
      render(rows, things, () =>
        things?.length
          ? ui.list(things, ({ about, ...thing }) =>
              el("li", ui.titled(thing.name, about, href(...thingAddress(thing)))),
            )
          : ui.empty("Nothing here yet", "Add a thing above, or let the camera find some."),
      ),
  );
}

function listed({ objects, obstacles, carried }) {
  const object = ([name, { attributes, stale, pose }]) => {
    const state = name === carried ? "in the gripper" : (stale || !pose) && "out of sight";
    return {
      kind: "object",
      name,
      about: dotted("Object", attributes.colour, attributes.kind, state),
    };
  };
  const obstacle = (name) => ({ kind: "obstacle", name, about: "Obstacle" });
  return [...Object.entries(objects).map(object), ...Object.keys(obstacles).map(obstacle)];
}

const toolPose = () => viewer.chain.forward(live.status.robot.positions).tool;

function toolReadout(view) {
  const names = [
    ["x, cm", "y, cm", "z, cm", "Gripper"],
    [...ANGLES, "Force"],
  ];
  const texts = Object.fromEntries(names.flat().map((name) => [name, ui.readout()]));
  const read = ({ robot: { gripper, force } }) => {
    if (!viewer.chain) return [];
    const { at, rotation } = toolPose();
    return [
      ...at.map((metres) => centimetres(metres).toFixed(1)),
      gripper === null ? "–" : percent(gripper),
      ...g.rollPitchYaw(rotation).map((radians) => `${degrees(radians)}°`),
      force ? `${g.length(force).toFixed(0)} N` : "–",
    ];
  };
  view.watch(read, (values) => values.forEach((value, i) => (texts[names.flat()[i]].data = value)));
  const node = ui.facts(texts);
  node.classList.add("fours");
  return node;
}

/** Planned moves about the base's axes, for any arm. */
function jog() {
  const labels = Object.entries(STEPS).map(([key, [metres, angle]]) => [
    key,
    `${centimetres(metres)} cm or ${angle}°`,
  ]);
  const size = ui.select("Step", Object.fromEntries(labels), { value: "medium" });
  const shift = (axis, sign) =>
    move("robot.nudge", { offset: g.scale(axis, sign * STEPS[size.value][0]) });
  const turn = (axis, sign) => {
    const { at, rotation } = toolPose();
    const by = g.axisAngle(axis, (sign * STEPS[size.value][1] * Math.PI) / 180);
    return move("robot.move", { pose: [...at, ...g.multiply(by, rotation)] });
  };
  const pair = (name, work, axis) => [
    button(`${name} −`, () => work(axis, -1)),
    button(`${name} +`, () => work(axis, 1)),
  ];
  const rows = Object.entries(g.AXES).map(([name, axis], i) => [
    pair(name, shift, axis),
    pair(ANGLES[i], turn, axis),
  ]);
  return el("div.stack", el("div.row", size), el("div.fours", rows));
}
