// The live picture. It is drawn only when something in it has changed.

import { emit, fingerprint, live, on, query, watch } from "../connection.js";
import { $, el, fill, reporting } from "../ui.js";
import { Camera, PRESETS } from "./camera.js";
import { readTheme, theme } from "./colours.js";
import { mountHand, mountThingHandle } from "./drag.js";
import { drawBearings, drawFrame, drawGrid } from "./floor.js";
import * as g from "./geometry.js";
import { mountHint } from "./hint.js";
import { KinematicChain } from "./kinematics.js";
import { Renderer } from "./renderer.js";
import { armSolids, footprint, worldThings } from "./solids.js";

const LONGEST_TRAIL = 3000; // places
const NEAR = 28; // pixels from a click, within which a thing is picked
const canvas = $("#scene");
const context = canvas.getContext("2d");
const overlays = new Map();
let requested, shape, dragged;
let things = [];
let trail = [];
const camera = new Camera(canvas, redraw);
const renderer = new Renderer(context, camera);

/** What panels may use. The event "arm" tells of a new `chain`. */
export const viewer = {
  chain: null,
  turns: false, // whether the ring turns the tool, and does not move it

  /**
   * Changes some parts of an owner's overlay. Where two owners give one part, the later one wins.
   *
   * - `path`, `radii` of its spread, the `route` to it, `others`, one `marked` and two `trials`: lines
   * - `ghost`: { q, opening } of a second, faint arm
   * - `blocked`: { link, kind, name }, which are drawn in red
   * - `places`: where objects are wanted, by name
   * - `chosen`: { kind, name, moveTo } of a thing; and `pick(thing)`, which a click on one calls
   */
  show(owner, parts) {
    overlays.set(owner, { ...overlays.get(owner), ...parts });
    redraw();
  },

  clear(owner) {
    overlays.delete(owner);
    redraw();
  },

  get overlay() {
    return Object.assign({}, ...overlays.values());
  },
};

export function mountViewer() {
  const rebuild = () =>
    redraw(
      (things = live.world && viewer.chain ? worldThings(live.world, viewer.chain.reach) : []),
    );
  readTheme(canvas);
  matchMedia("(prefers-color-scheme: dark)").onchange = () => rebuild(readTheme(canvas));
  new ResizeObserver(redraw).observe(canvas);
  mountHand($("#tool"), camera, viewer);
  mountThingHandle($("#thing"), camera, chosenThing, (offset) => redraw((dragged = offset)));
  mountPicking();
  mountViews();
  mountHint();
  on("connected", reporting(loadArm));
  on("arm", rebuild);
  let before;
  on("world", ({ objects, obstacles }) => {
    if (before !== (before = fingerprint([objects, obstacles], 1e-4))) rebuild();
  });
  watch(
    ({ robot, recording }) => [
      [...robot.positions, robot.gripper].map((value) => value?.toFixed(4)),
      recording.state,
    ],
    ([, phase]) => redraw(extendTrail(phase)),
  );
}

async function loadArm() {
  const [described, shaped] = await Promise.all([query("robot.describe"), query("robot.shape")]);
  [viewer.chain, shape] = [new KinematicChain(described, live.status.robot), shaped];
  emit("arm");
}

function extendTrail(phase) {
  if (phase === "none") trail = [];
  if (phase !== "on" || !viewer.chain) return;
  trail.push(viewer.chain.forward(live.status.robot.positions).tool.at);
  if (trail.length > LONGEST_TRAIL) trail = trail.filter((_, i) => i % 2);
}

function mountViews() {
  const preset = (name) => el("button.instant", { onclick: () => camera.look(name) }, name);
  const turn = el("button.instant", { "aria-pressed": "false", title: "Or hold Shift" }, "Turn");
  turn.onclick = () => (turn.ariaPressed = viewer.turns = !viewer.turns);
  fill($("#views"), Object.keys(PRESETS).map(preset), turn);
  watch(
    ({ robot }) => robot.simulated,
    (simulated) => (turn.hidden = !simulated),
  );
}

function mountPicking() {
  let down;
  canvas.addEventListener("pointerdown", (event) => (down = event));
  canvas.onclick = ({ x, y, offsetX, offsetY }) => {
    if (!camera.eye || Math.hypot(x - down.x, y - down.y) > 4) return; // it was a drag
    const distance = ({ at }) => {
      const seen = camera.project(at);
      return Math.hypot(seen.x - offsetX, seen.y - offsetY);
    };
    const [nearest] = things
      .filter(({ isPlane }) => !isPlane)
      .toSorted((a, b) => distance(a) - distance(b));
    if (nearest && distance(nearest) < NEAR) viewer.overlay.pick?.(nearest);
  };
}

const isSame = (a, b) => a.kind === b?.kind && a.name === b.name;

function chosenThing() {
  const { chosen } = viewer.overlay;
  const thing = things.find((each) => isSame(each, chosen));
  return thing && { ...thing, ...chosen };
}

function redraw() {
  requested ??= requestAnimationFrame(() => {
    requested = null;
    if (viewer.chain) draw(viewer.chain, live.status.robot, viewer.overlay);
  });
}

function draw(chain, robot, overlay) {
  const { reach } = chain;
  const { ghost, blocked, path } = overlay;
  const { tool } = chain.forward(robot.positions);
  const arm = armSolids(shape, reach, robot.positions, robot.gripper);
  const chosen = chosenThing();
  const isBlocked = (each) =>
    isSame(each, blocked) || isSame(each, { kind: "link", name: blocked?.link });
  const flagged = (solid) => (isBlocked(solid) ? { ...solid, colour: theme.danger } : solid);

  beginPicture(chain.span);
  drawGrid(renderer, reach);
  renderer.polygons([...arm.map(footprint), ...things.map(({ shadow }) => shadow)], theme.shadow);
  if (path) renderer.lines([path.map(onFloor)], theme.shadow, 3);
  const raised = [tool, ...things].map(({ at }) => at).filter(([, , z]) => z > 0.05 * reach);
  renderer.lines(raised.map(dropLine), theme.muted, 1, 0.6, [2, 4]);
  renderer.solids([...arm, ...things.flatMap(({ solids }) => solids)].map(flagged));
  drawPaths(overlay, reach);
  if (ghost)
    renderer.silhouette(armSolids(shape, reach, ghost.q, ghost.opening), theme.accent, 0.3);
  if (chosen) renderer.silhouette(shifted(chosen.solids, dragged), theme.accent, 0.35);
  drawFrame(renderer, tool, 0.045 * reach);
  drawLabels(overlay, chosen, reach);
  drawBearings(renderer);
  placeRing($("#tool"), robot.simulated && tool.at);
  placeRing($("#thing"), chosen?.moveTo && g.add(chosen.at, dragged ?? [0, 0, 0]));
}

function beginPicture(span) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const ratio = Math.min(devicePixelRatio, 2);
  const pixels = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
  if (canvas.width !== pixels.width || canvas.height !== pixels.height)
    Object.assign(canvas, pixels);
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = theme.font;
  camera.aim(width, height, span);
}

const onFloor = ([x, y]) => [x, y, 0];
const dropLine = (point) => [point, onFloor(point)];
const dot = (at, radius) => ({ spheres: [[...at, radius]] });

const shifted = (solids, offset) =>
  solids.map(({ spheres }) => ({
    spheres: spheres.map((sphere) => [...g.add(sphere, offset ?? [0, 0, 0]), sphere[3]]),
  }));

function drawPaths({ path, radii, route, others = [], marked, trials = [] }, reach) {
  if (path && radii?.some(Boolean)) renderer.tube(path, radii, theme.accent, 0.16);
  renderer.lines(others, theme.muted, 1.25, 0.7);
  if (route) renderer.lines([route], theme.accent, 1.5, 0.9, [4, 5]);
  if (path) {
    renderer.lines([path], theme.accent, 3);
    renderer.silhouette([dot(path.at(-1), 0.01 * reach)], theme.accent, 1);
  }
  trials.forEach((trial, i) => renderer.lines([trial], theme[`series-${i + 2}`], 3));
  if (marked) renderer.lines([marked], theme.warn, 3);
  renderer.lines([trail], theme.danger, 2.5);
}

/** What the open page is about comes first, since a label gives way to those before it. */
function drawLabels({ places, blocked, trials = [] }, chosen, reach) {
  const wanted = Object.entries(places ?? {});
  const label = (colour) => (thing) => ({
    at: g.support(thing.spheres, camera.up),
    over: thing.centre,
    text: thing.name,
    colour,
  });
  renderer.silhouette(
    wanted.map(([, at]) => dot(at, 0.02 * reach)),
    theme.warn,
    0.6,
  );
  const trialLabel = (path, i) => {
    const at = path[Math.floor(((i + 1) * path.length) / 3)];
    return { at, over: at, text: ["First", "Second"][i], colour: theme[`series-${i + 2}`] };
  };
  renderer.labels([
    ...(trials.length > 1 ? trials.map(trialLabel) : []),
    ...wanted.map(([name, at]) => ({ at, over: at, text: `${name} here`, colour: theme.warn })),
    ...things.filter((each) => isSame(each, blocked)).map(label(theme.danger)),
    ...(chosen ? [label(theme.accent)(chosen)] : []),
    ...things.filter(({ isPlane }) => !isPlane).map(label(theme.muted)),
  ]);
}

function placeRing(ring, at) {
  if (ring.hidden !== !at) ring.hidden = !at; // any write would wake the press guard
  if (!at) return;
  const { x, y } = camera.project(at);
  ring.style.translate = `${x}px ${y}px`;
}
