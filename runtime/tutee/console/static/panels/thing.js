// Adding, moving and removing one object or obstacle. The forms are in centimetres.

import { go, href } from "../address.js";
import { command, fingerprint, live, query } from "../connection.js";
import { centimetres, dotted, findName } from "../format.js";
import { act, notify } from "../notice.js";
import * as ui from "../ui.js";
import { NAMED } from "../viewer/colours.js";
import { isBoundless } from "../viewer/solids.js";
import { viewer } from "../viewer/viewer.js";

const { button, el, fill, render } = ui;
const SHAPES = {
  object: "Object",
  container: "Container",
  box: "Obstacle: a box",
  cylinder: "Obstacle: a cylinder",
  ball: "Obstacle: a ball",
};

export const thingAddress = ({ kind, name }) => ["scene", `${kind}:${name}`];
export const pickThing = (thing) => go(...thingAddress(thing));

/** Fields for lengths, from metres by label. `metres` reads them back. */
const lengthFields = (lengths, attributes) =>
  Object.entries(lengths).map(([name, value]) =>
    ui.numberField(`${name}, cm`, { name, value: centimetres(value), ...attributes }),
  );
const sizeFields = (lengths) => lengthFields(lengths, { min: 0.1 });
const metres = (values, ...names) => names.map((name) => Number(values[name]) / 100);

const placeOf = ([x, y, z], isOnTable) => (isOnTable ? { x, y } : { x, y, z });

/** An obstacle's dimensions by label, and back again. */
function dimensionsOf({ size, radius, length }) {
  if (size) return { Length: size[0], Width: size[1], Height: size[2] };
  return length ? { Radius: radius, Height: length } : { Radius: radius };
}

function shapeFrom(values) {
  if ("Length" in values) return { size: metres(values, "Length", "Width", "Height") };
  const [radius, length] = metres(values, "Radius", "Height");
  return length ? { radius, length } : { radius };
}

/** On the built-in arm an object lands on the simulated table, where it can be grasped. */
export async function addingForm() {
  const hasTable = (await query("sim.items")) !== null;
  const details = el("div.stack");
  const showFields = () => fill(details, fieldsFor(shape.value, hasTable));
  const shape = ui.select("What it is", SHAPES, { name: "shape", onchange: showFields });
  const add = async (values) => {
    const name = values.name.trim();
    const { objects, obstacles } = live.world;
    if (findName(Object.keys({ ...objects, ...obstacles }), name)) {
      throw new Error(`There is already a thing called ${name}. Choose another name.`);
    }
    await act(...requestToAdd(name, values, hasTable), `Added ${name}. Click it to move it.`);
  };
  showFields();
  const what = el("div.row.even", ui.nameInput("Its name"), shape);
  return ui.form(".stack", add, what, details, el("div.row.end", el("button.primary", "Add")));
}

function fieldsFor(shape, hasTable) {
  const [reach, isObject] = [viewer.chain?.reach ?? 1, shape === "object" || shape === "container"];
  const width = shape === "object" ? 0.04 : 0.16;
  const sizes = {
    box: { size: [0.1, 0.1, 0.1] },
    cylinder: { radius: 0.05, length: 0.1 },
    ball: { radius: 0.05 },
  };
  const isOnTable = isObject && hasTable;
  const place = placeOf([Math.round(10 * reach) / 20, -0.2, isObject ? 0 : 0.05], isOnTable);
  const size = isOnTable
    ? { Width: width }
    : dimensionsOf(sizes[shape] ?? { size: [width, width, 0.04] });
  const colour = ui.labelled("Colour", ui.select("Colour", Object.keys(NAMED), { name: "colour" }));
  return [
    el("div.fields", lengthFields(place)),
    el("div.fields", sizeFields(size), isObject && colour),
  ];
}

function requestToAdd(name, values, hasTable) {
  const [at, { colour, shape }] = [metres(values, "x", "y", "z"), values];
  const hollow = shape === "container";
  if (!colour) return ["world.obstacle", { name, centre: at, ...shapeFrom(values) }];
  if (!hasTable) {
    const object = { name, pose: at, attributes: { colour }, hollow, ...shapeFrom(values) };
    return ["world.publish", { ...object, fixed: true }];
  }
  const attributes = { colour, width: `${metres(values, "Width")}` };
  return ["sim.put", { item: { name, at: at.slice(0, 2), attributes, hollow } }];
}

/** `key` is such as "object:red cup". */
export function mountThing(view, key) {
  const [, kind, name = key] = key.match(/^(object|obstacle):(.*)$/s) ?? [];
  const current = () => {
    const things = live.world?.[`${kind}s`] ?? {};
    return Object.hasOwn(things, name) ? things[name] : null;
  };
  const [controls, body] = [el("div.fixed"), el("div.stack")];
  fill(view.node, ui.heading(name, href("scene"), controls), body);

  const refresh = view.follow("", async () => {
    const thing = current();
    const editor =
      thing &&
      (kind === "obstacle" ? obstacleEditor(name, current) : await objectEditor(name, current));
    const moveTo =
      editor?.put &&
      !editor.isPlane &&
      ((at) => editor.put(at).then(() => notify(`Moved ${name}.`)));
    view.draw({ pick: pickThing, chosen: { kind, name, moveTo } });
    const remove = async () => {
      const putBack = await editor.remove();
      go("scene");
      notify(`Removed ${name}.`, { action: putBack && button("Put it back", putBack) });
    };
    render(controls, Boolean(editor?.remove), (can) => can && button("Remove", remove, ".quiet"));
    fill(
      body,
      editor
        ? describe(name, editor)
        : ui.empty("Not here", "It has been removed, or is out of sight."),
    );
  });
  // A sensor's noise does not take the form away.
  const isNoisy = kind === "object" && !current()?.fixed;
  view.watch(() => fingerprint(current(), isNoisy ? 0.01 : 0.001), refresh);
}

function describe(name, { about, place, dimensions = {}, put, isPlane }) {
  if (!put) {
    const figures = Object.entries(place ?? {}).map(([axis, value]) => [
      axis,
      `${centimetres(value)} cm`,
    ]);
    const why = el("p.muted", "A sensor says where it is. Move the thing itself.");
    return [el("p.muted", about), place && ui.facts(Object.fromEntries(figures)), why];
  }
  const save = async (values) => {
    await put(metres(values, "x", "y", "z"), values);
    notify(`Changed ${name}.`);
  };
  return [
    el("p.muted", about),
    ui.form(
      ".stack",
      save,
      el("div.fields", lengthFields(place)),
      el("div.fields", sizeFields(dimensions)),
      el(
        "div.row",
        el("p.muted.grow", !isPlane && "Or drag its ring."),
        el("button.primary", "Apply"),
      ),
    ),
  ];
}

function obstacleEditor(name, current) {
  return {
    about: "An obstacle. The arm keeps out of it.",
    isPlane: isBoundless(current()),
    place: placeOf(current().centre),
    dimensions: dimensionsOf(current()),
    put: (centre, values) =>
      command("world.obstacle", { name, ...current(), centre, ...(values && shapeFrom(values)) }),
    async remove() {
      const shape = current();
      await command("world.clear", { name });
      return () => act("world.obstacle", { name, ...shape }, `${name} is back.`);
    },
  };
}

/** An object is moved by whoever owns it: the simulated table, a MuJoCo scene, or a sensor. */
async function objectEditor(name, current) {
  const { pose, size, attributes, fixed, hollow } = current();
  const words = Object.entries(attributes).map(([key, value]) => `${key} ${value}`);
  const about = dotted("An object", ...words, size && `${size.map(centimetres).join(" × ")} cm`);
  const items = await query("sim.items");
  if (items?.includes(name)) {
    return {
      about,
      place: placeOf(pose, true),
      put: ([x, y]) => command("sim.put", { item: { name, at: [x, y], attributes, hollow } }),
      remove: () => command("sim.remove", { name }),
    };
  }
  const editor = { about, place: pose && placeOf(pose) };
  const posed = (at) => [...at, ...pose.slice(3)];
  const isMuJoCo = !items && live.status.robot.simulated;
  if (
    isMuJoCo &&
    Object.hasOwn(await query("sim.place", { objects: {} }).catch(() => ({})), name)
  ) {
    return { ...editor, put: (at) => command("sim.place", { objects: { [name]: posed(at) } }) };
  }
  return {
    ...editor,
    put: fixed && pose && ((at) => command("world.publish", { name, pose: posed(at), fixed })),
    remove: () => command("world.forget", { name }),
  };
}
