// The arm's kinematics, from robot.describe: for drawing it, and for the simulated hand.

import * as g from "./geometry.js";

const STEP = 0.02; // of the reach: the farthest that one iteration moves the tool
const DAMPING = 0.04; // of the reach
const TURN_WEIGHT = 0.2; // of the reach, for a radian of the tool's orientation

export class KinematicChain {
  constructor({ kinematics, reach }, { joints: names, limits }) {
    this.joints = kinematics.joints.map((each) => ({ ...each, index: names.indexOf(each.name) }));
    this.mount = g.pose(kinematics.tool);
    Object.assign(this, { reach, names, limits });
    const height = kinematics.joints[0].origin[2];
    this.span = Math.max(reach, 0.75 * reach + 1.8 * height); // the room that it needs in a picture
  }

  /** Each joint's place and axis, from the base outwards, and the tool's pose. */
  forward(q) {
    let frame = g.ORIGIN;
    const joints = this.joints.map(({ origin, axis, type, index }) => {
      const slides = type === "prismatic";
      frame = g.compose(g.compose(frame, g.pose(origin)), g.jointMotion(axis, slides, q[index]));
      return { at: frame.at, axis: g.rotate(frame.rotation, axis), slides, index };
    });
    return { joints, tool: g.compose(frame, this.mount) };
  }

  /** The tool's places along rows whose columns are `names`: joints, or a pose. */
  toolPath(names, rows) {
    const isPose = !this.names.every((name) => names.includes(name));
    const columns = (isPose ? ["x", "y", "z"] : this.names).map((name) => names.indexOf(name));
    const picked = rows.map((row) => columns.map((column) => row[column]));
    return isPose ? picked : picked.map((q) => this.forward(q).tool.at);
  }

  /** The joints for such rows. Poses are followed backwards, from the joints `near` their end. */
  jointPath(names, rows, near) {
    const pick = (wanted, row) => wanted.map((name) => row[names.indexOf(name)]);
    if (this.names.every((name) => names.includes(name)))
      return rows.map((row) => pick(this.names, row));
    const { rotation: held } = this.forward(near).tool;
    const follow = (row, i) => {
      const rotation = names.includes("qw") ? pick(["qw", "qx", "qy", "qz"], row) : held;
      return (near = this.inverse(near, { at: pick(["x", "y", "z"], row), rotation }, i ? 6 : 100));
    };
    return rows.toReversed().map(follow).reverse();
  }

  /** Metres that the tool strays at `row`, if each column strays by `spread` on its own. */
  toolDeviation(names, row, spread) {
    const nudged = spread.map((by, column) => row.with(column, row[column] + by));
    const [centre, ...others] = this.toolPath(names, [row, ...nudged]);
    return Math.hypot(...others.map((place) => g.length(g.sub(place, centre))));
  }

  /** Joints near `q` that bring the tool towards a pose, by damped least squares. */
  inverse(q, target, iterations = 12) {
    const { reach, limits } = this;
    const weight = q.length < 6 && !target.isTurn ? 0 : TURN_WEIGHT * reach;
    q = [...q];
    while (iterations--) {
      const { joints, tool } = this.forward(q);
      const gap = g.sub(target.at, tool.at);
      const [w, ...twist] = g.multiply(target.rotation, g.inverse(tool.rotation));
      const error = [
        ...g.scale(gap, Math.min(1, (STEP * reach) / g.length(gap))),
        ...g.scale(twist, 2 * Math.sign(w) * weight),
      ];
      const columns = joints.map(({ at, axis, slides }) =>
        slides
          ? [...axis, 0, 0, 0]
          : [...g.cross(axis, g.sub(tool.at, at)), ...g.scale(axis, weight)],
      );
      const normal = columns.map((a, i) => [
        ...columns.map((b, j) => inner(a, b) + (i === j) * (DAMPING * reach) ** 2),
        inner(a, error),
      ]);
      solve(normal).forEach((change, i) => {
        const j = joints[i].index;
        q[j] = g.clamp(q[j] + change, limits.lower[j], limits.upper[j]);
      });
    }
    return q;
  }
}

const inner = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** Gauss-Jordan on an augmented matrix. It is positive definite, so it needs no pivoting. */
function solve(rows) {
  rows.forEach((_, i) => {
    const pivot = rows[i].map((value) => value / rows[i][i]);
    rows = rows.map((row, r) => (r === i ? pivot : row.map((v, c) => v - row[i] * pivot[c])));
  });
  return rows.map((row) => row.at(-1));
}
