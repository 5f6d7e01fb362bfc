// Draws boxes, cylinders, balls and lines in 3D on a plain canvas, the farthest first.

import * as g from "./geometry.js";

const RIM = Array.from({ length: 28 }, (_, i) => (i * Math.PI) / 14);

export class Renderer {
  constructor(context, camera) {
    Object.assign(this, { context, camera });
  }

  /** Solids are { from, to, radius, material, cap }; one with no `to` is a box or a ball. */
  solids(solids) {
    const depth = ({ from, to = from }) => this.camera.project(g.scale(g.add(from, to), 0.5)).depth;
    for (const solid of solids.toSorted((a, b) => depth(b) - depth(a))) {
      this.context.globalAlpha = solid.alpha ?? 1;
      if (solid.to) this.#cylinder(solid);
      else if (solid.corners) this.#box(solid);
      else this.#ball(solid);
    }
    this.context.globalAlpha = 1;
  }

  /** One shape that covers all the solids, so that their overlaps do not show through. */
  silhouette(solids, colour, alpha, move = (point) => point) {
    this.context.beginPath();
    for (const { from, to, radius, corners } of solids) {
      const rings = to
        ? [from, to].map((end) => ring(end, g.sub(to, from), radius))
        : [[0, 0, 1], this.camera.back].map((axis) => ring(from, axis, radius));
      this.#trace(hull((corners ?? rings.flat()).map((point) => this.camera.project(move(point)))));
    }
    this.#fill(colour, alpha);
  }

  /** A tube of changing radius around a path. */
  tube(points, radii, colour, alpha) {
    const { context, camera } = this;
    const discs = points.map((point) => camera.project(point));
    context.beginPath();
    discs.forEach(({ x, y, size }, i) => {
      const [next, r] = [discs[i + 1] ?? discs[i], radii[i] * size];
      const side = Math.atan2(next.y - y, next.x - x) + Math.PI / 2;
      context.moveTo(x + r * Math.cos(side), y + r * Math.sin(side));
      context.arc(x, y, r, side, side + Math.PI);
      context.arc(next.x, next.y, (radii[i + 1] ?? radii[i]) * next.size, side + Math.PI, side);
    });
    this.#fill(colour, alpha);
  }

  lines(lines, colour, width, alpha = 1, dashes = []) {
    const { context, camera } = this;
    context.beginPath();
    for (const line of lines) this.#trace(line.map((point) => camera.project(point)));
    context.setLineDash(dashes);
    Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: alpha });
    context.lineCap = context.lineJoin = "round";
    context.stroke();
    context.globalAlpha = 1;
  }

  label(point, text, colour) {
    const { x, y } = this.camera.project(point);
    Object.assign(this.context, { fillStyle: colour, textAlign: "center" });
    this.context.fillText(text, x, y - 8);
  }

  #cylinder({ from, to, radius, material, cap }) {
    const { context, camera } = this;
    const axis = g.unit(g.sub(to, from));
    const rims = [from, to].map((end) => ring(end, axis, radius).map((p) => camera.project(p)));
    const middle = g.scale(g.add(from, to), 0.5);
    let across = g.unit(g.cross(axis, g.sub(camera.eye, middle)));
    if (g.dot(across, g.add(camera.up, camera.right, -0.6)) < 0) across = g.scale(across, -1);
    const [lit, dark] = [radius, -radius].map((by) => camera.project(g.add(middle, across, by)));
    context.beginPath();
    this.#trace(hull(rims.flat()));
    context.fillStyle = shade(context.createLinearGradient(lit.x, lit.y, dark.x, dark.y), material);
    context.fill();
    [from, to].forEach((end, i) => {
      if (g.dot(g.sub(camera.eye, end), axis) * (i ? 1 : -1) <= 0) return;
      context.beginPath();
      this.#trace(rims[i]);
      context.fillStyle = material[1];
      context.fill();
      if (!cap) return;
      context.beginPath();
      this.#trace(ring(end, axis, 0.7 * radius).map((point) => camera.project(point)));
      context.fillStyle = cap;
      context.fill();
    });
  }

  /** Bit k of a corner's index says at which end of axis k it is. */
  #box({ from, corners, material }) {
    for (const axis of [0, 1, 2]) {
      const [normal, u, v] = [0, 1, 2].map((turn) => 1 << (axis + turn) % 3);
      for (const first of [0, normal]) {
        const face = [0, u, u + v, v].map((step) => corners[first + step]);
        const middle = g.scale(g.add(face[0], face[2]), 0.5);
        if (g.dot(g.sub(middle, from), g.sub(this.camera.eye, middle)) <= 0) continue;
        this.context.beginPath();
        this.#trace(face.map((point) => this.camera.project(point)));
        this.context.fillStyle = material[2 - axis];
        this.context.fill();
      }
    }
  }

  #ball({ from, radius, material }) {
    const { context } = this;
    const { x, y, size } = this.camera.project(from);
    const r = radius * size;
    const light = context.createRadialGradient(x - 0.6 * r, y - 0.7 * r, 0, x, y, 1.15 * r);
    context.beginPath();
    context.arc(x, y, r, 0, 2 * Math.PI);
    context.fillStyle = shade(light, material);
    context.fill();
  }

  #trace(points) {
    points.forEach(({ x, y }, i) => (i ? this.context.lineTo(x, y) : this.context.moveTo(x, y)));
  }

  #fill(colour, alpha) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: alpha });
    this.context.fill();
    this.context.globalAlpha = 1;
  }
}

export function ring(centre, axis, radius) {
  const u = g.unit(g.cross(axis, Math.abs(g.unit(axis)[2]) < 0.9 ? [0, 0, 1] : [1, 0, 0]));
  const v = g.unit(g.cross(axis, u));
  return RIM.map((a) => g.add(g.add(centre, u, radius * Math.cos(a)), v, radius * Math.sin(a)));
}

/** A material is three colours: in the light, plain, and in the shade. */
function shade(gradient, [light, plain, dark]) {
  [plain, light, plain, dark].forEach((c, i) => gradient.addColorStop([0, 0.25, 0.6, 1][i], c));
  return gradient;
}

/** The convex hull, by Andrew's monotone chain. It always winds the same way. */
function hull(points) {
  const half = (sorted) => {
    const kept = [];
    for (const c of sorted) {
      while (kept.length > 1) {
        const [a, b] = kept.slice(-2);
        if ((b.x - a.x) * (c.y - a.y) > (b.y - a.y) * (c.x - a.x)) break;
        kept.pop();
      }
      kept.push(c);
    }
    return kept;
  };
  const sorted = points.toSorted((a, b) => a.x - b.x || a.y - b.y);
  return [...half(sorted), ...half(sorted.reverse())];
}
