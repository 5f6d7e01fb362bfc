// The live picture. It is drawn only when something in it has changed.

import { live, on, query, watch } from "../connection.js";
import { $, reporting } from "../ui.js";
import { Camera } from "./camera.js";
import { KinematicChain } from "./kinematics.js";
import { mountDrag } from "./drag.js";
import { Renderer } from "./renderer.js";
import { armSolids, gridLines, worldSolids } from "./shapes.js";
import * as g from "./geometry.js";

const LONGEST_TRAIL = 3000; // places
const canvas = $("canvas");
const handle = $("#tool");
const context = canvas.getContext("2d");
const camera = new Camera(canvas, redraw);
const renderer = new Renderer(context, camera);
let colours, requested;
let trail = [];
let paths = {};
let ghost = null;

/** What panels may use. */
export const viewer = {
  chain: null,

  /**
   * Any of: `path`, `radii` of its spread, `demos`, and a `chosen` line. Lines are of places.
   * It is ignored unless `node`, which they belong to, is in the open panel.
   */
  show(node, shown) {
    if (!node.closest("[role=tabpanel]:not([hidden])")) return;
    paths = shown;
    ghost = null;
    redraw();
  },

  /** A ghost of the arm goes through rows of joint positions. The robot does not move. */
  animate(rows, seconds) {
    ghost = { rows, seconds, began: performance.now() };
    redraw();
  },
};

export function mountViewer() {
  readColours();
  matchMedia("(prefers-color-scheme: dark)").onchange = () => redraw(readColours());
  new ResizeObserver(redraw).observe(canvas);
  mountDrag(handle, camera, viewer);
  on(
    "connected",
    reporting(async () => {
      viewer.chain = new KinematicChain(await query("robot.describe"), live.status.robot);
      redraw();
    }),
  );
  watch(
    ({ robot, recording }) => [
      [...robot.positions, robot.gripper].map((value) => value?.toFixed(4)),
      recording.state,
    ],
    ([, phase]) => {
      if (phase === "none") trail = [];
      if (phase === "on" && viewer.chain) {
        trail.push(viewer.chain.forward(live.status.robot.positions).tool.at);
        if (trail.length > LONGEST_TRAIL) trail = trail.filter((_, i) => i % 2);
      }
      redraw();
    },
  );
  watch(() => worldSolids(live.world, 1, {}), redraw);
  watch(({ state, robot, recording }) => [state, robot.simulated, recording.state], showHint);
}

function showHint([state, simulated, phase]) {
  const how = simulated ? "Drag the ring" : "Move the arm";
  $("#hint").textContent =
    phase === "on"
      ? `${how} to show the motion, then press Finish.`
      : phase === "ended"
        ? "A name that it knows adds a demonstration to that skill."
        : state === "disabled"
          ? "Press Enable to begin."
          : state === "guiding"
            ? `${how} to where the skill begins, then press Record.`
            : state === "holding" && simulated
              ? "Drag the ring to guide the arm, or elsewhere to look around."
              : state === "moving" && simulated
                ? "Take hold of the ring to interrupt it."
                : "";
  redraw();
}

function readColours() {
  const style = getComputedStyle(canvas);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  const plain = ["accent", "cap", "danger", "grid", "muted", "shadow", "warn"];
  const shaded = ["joint", "link", "object", "obstacle"];
  colours = Object.fromEntries([
    ...plain.map((name) => [name, read(name)]),
    ...shaded.map((name) => [name, read(name).split(" ")]),
    ["font", `500 12px ${style.fontFamily}`],
  ]);
}

function redraw() {
  requested ??= requestAnimationFrame(() => {
    requested = null;
    if (viewer.chain) draw(viewer.chain, live.status);
  });
}

function draw(chain, { robot }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const ratio = Math.min(devicePixelRatio, 2);
  const pixels = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
  if (canvas.width !== pixels.width || canvas.height !== pixels.height)
    Object.assign(canvas, pixels);
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = colours.font;
  camera.aim(width, height, chain.span);

  const things = worldSolids(live.world, chain.reach, colours);
  const solids = [...armSolids(chain, robot.positions, robot.gripper, colours), ...things];
  const tool = chain.forward(robot.positions).tool.at;
  for (const share of [1, 0.8, 0.6]) {
    renderer.lines(gridLines(chain.reach, share), colours.grid, 1, 0.3);
  }
  renderer.silhouette(solids, colours.shadow, 1, onFloor);
  if (paths.path) renderer.lines([paths.path.map(onFloor)], colours.shadow, 3);
  renderer.lines([tool, ...things.map(({ at }) => at)].map(dropLine), colours.muted, 1, 0.6, [2, 4]);
  renderer.solids(solids);
  drawPaths(chain.reach);
  drawGhost(chain, robot.gripper);
  for (const { at, radius, name } of things) {
    renderer.label(g.add(at, camera.up, 1.2 * radius), name, colours.muted);
  }

  const { x, y } = camera.project(tool);
  handle.hidden = !robot.simulated;
  handle.style.translate = `${x}px ${y}px`;
}

const onFloor = ([x, y]) => [x, y, 0];
const dropLine = (point) => [point, onFloor(point)];

function drawPaths(reach) {
  const { path, radii, demos = [], chosen } = paths;
  if (radii?.some(Boolean)) renderer.tube(path, radii, colours.accent, 0.16);
  renderer.lines(demos, colours.muted, 1.25, 0.7);
  if (path) {
    renderer.lines([path], colours.accent, 3);
    renderer.silhouette([{ from: path.at(-1), radius: 0.01 * reach }], colours.accent, 1);
  }
  if (chosen) renderer.lines([chosen], colours.warn, 3);
  renderer.lines([trail], colours.danger, 2.5);
}

function drawGhost(chain, gripper) {
  if (!ghost) return;
  const share = (performance.now() - ghost.began) / 1000 / ghost.seconds;
  const q = ghost.rows[Math.round(Math.min(share, 1) * (ghost.rows.length - 1))];
  renderer.silhouette(armSolids(chain, q, gripper, colours), colours.accent, 0.3);
  if (share > 1.2) ghost = null;
  redraw();
}
