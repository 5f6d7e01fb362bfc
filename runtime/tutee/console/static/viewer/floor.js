// What gives the picture its bearings: the floor's grid, the base's axes, and a scale.

import { theme } from "./colours.js";
import * as g from "./geometry.js";

const ROUND_LENGTHS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]; // metres
const [MARGIN, ARROW, SHORTEST_BAR] = [38, 22, 24]; // pixels

/** A square grid that fades towards the edge of the arm's reach. */
export function drawGrid(renderer, reach) {
  const pitch = ROUND_LENGTHS.find((length) => length >= reach / 14) ?? reach;
  for (const share of [1, 0.8, 0.6])
    renderer.lines(gridLines(share * reach, pitch), theme.grid, 1, 0.3);
}

function gridLines(radius, pitch) {
  const lines = [];
  for (let i = -Math.floor(radius / pitch); i * pitch < radius; i++) {
    const [at, half] = [i * pitch, Math.sqrt(Math.max(radius ** 2 - (i * pitch) ** 2, 0))];
    lines.push(
      [-half, half].map((y) => [at, y, 0]),
      [-half, half].map((x) => [x, at, 0]),
    );
  }
  return lines;
}

/** The three axes of a pose, each `length` metres long. */
export function drawFrame(renderer, pose, length) {
  for (const [name, axis] of Object.entries(g.AXES)) {
    renderer.lines([[pose.at, g.transform(pose, g.scale(axis, length))]], theme[`axis-${name}`], 2);
  }
}

/** In the top left corner. The scale holds at the middle of the view. */
export function drawBearings({ context, camera }) {
  const stroke = (colour, ...points) => {
    context.beginPath();
    points.forEach(([x, y]) => context.lineTo(MARGIN + x, MARGIN + y));
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.5 });
    context.stroke();
  };
  context.setLineDash([]);
  context.textAlign = "center";
  for (const [name, axis] of Object.entries(g.AXES)) {
    const [x, y] = [ARROW * g.dot(axis, camera.right), -ARROW * g.dot(axis, camera.up)];
    if (Math.hypot(x, y) < 2) continue; // it points at the eye
    stroke(theme[`axis-${name}`], [0, 0], [x, y]);
    const beyond = 1 + 8 / Math.hypot(x, y);
    context.fillText(name, MARGIN + beyond * x, MARGIN + beyond * y + 4);
  }
  const { size } = camera.project(camera.focus);
  const length = ROUND_LENGTHS.find((each) => each * size >= SHORTEST_BAR) ?? 10;
  const [left, right, y] = [-ARROW, length * size - ARROW, ARROW + 14];
  stroke(theme.muted, [left, y - 4], [left, y], [right, y], [right, y - 4]);
  context.fillText(`${100 * length} cm`, MARGIN + (left + right) / 2, MARGIN + y + 14);
}
