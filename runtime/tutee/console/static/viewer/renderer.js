// Draws convex solids, lines and labels in 3D on a plain canvas, the farthest first.

import { TONES, material, theme } from "./colours.js";
import * as g from "./geometry.js";

// Directions here are in the picture's frame: right, down and away.
const LIGHT = g.unit([-0.4, -0.6, -0.7]);
const OUTLINE = g.around(24).map(([x, y]) => [x, y, 0]);
// On a convex solid, the part that is brighter than some tone is bounded by the points whose
// normals lie on a cone round the light. So each tone is one polygon, however many spheres it has.
const facing = ([x, y, z]) => g.unit([x, y, Math.min(z, 0)]);
const BANDS = [OUTLINE];
for (let tone = 1; tone < TONES; tone++) {
  BANDS.push(g.cone(LIGHT, Math.acos(tone / (TONES - 0.6)), 24).map(facing));
}
const LINE_HEIGHT = 14; // pixels

export class Renderer {
  #widths = new Map(); // of labels

  constructor(context, camera) {
    Object.assign(this, { context, camera });
  }

  /** See solids.js. Each also has a `colour`, and may have an `alpha`. */
  solids(solids) {
    const depth = ({ centre, isFloor }) => (isFloor ? 1e9 : this.camera.project(centre).depth);
    const sorted = solids.map((each) => [depth(each), each]).sort(([a], [b]) => b - a);
    for (const [, solid] of sorted) {
      this.context.globalAlpha = solid.alpha ?? 1;
      if (solid.faces) this.#faces(solid);
      else if (solid.rims) this.#cylinder(solid);
      else if (solid.spheres.length === 1) this.#ball(solid);
      else this.#rounded(solid);
    }
    this.context.globalAlpha = 1;
  }

  /** One shape that covers all the solids, so that their overlaps do not show through. */
  silhouette(solids, colour, alpha) {
    this.context.beginPath();
    for (const solid of solids) this.#band(this.#discs(solid), OUTLINE);
    this.#fill(colour, alpha);
  }

  /** Likewise for flat polygons that wind the same way. */
  polygons(polygons, colour) {
    this.context.beginPath();
    for (const points of polygons) this.#trace(points);
    this.#fill(colour, 1);
  }

  /** A tube of changing radius around a path. */
  tube(points, radii, colour, alpha) {
    const spheres = points.map((point, i) => [...point, radii[i]]);
    const joined = spheres.slice(1).map((next, i) => ({ spheres: [spheres[i], next] }));
    this.silhouette(joined, colour, alpha);
  }

  lines(lines, colour, width, alpha = 1, dashes = []) {
    const { context } = this;
    context.beginPath();
    for (const line of lines) this.#trace(line);
    context.setLineDash(dashes);
    Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: alpha });
    context.lineCap = context.lineJoin = "round";
    context.stroke();
    context.globalAlpha = 1;
  }

  /** Each `text` goes above `at`, centred on `over`. One that would cover an earlier is left out. */
  labels(labels) {
    const { context } = this;
    const taken = [];
    Object.assign(context, { textAlign: "center", strokeStyle: theme.halo, lineWidth: 3 });
    context.setLineDash([]);
    for (const { at, over, text, colour } of labels) {
      if (!this.#widths.has(text)) this.#widths.set(text, context.measureText(text).width + 8);
      const box = {
        x: this.camera.project(over).x,
        y: this.camera.project(at).y,
        width: this.#widths.get(text),
      };
      const overlaps = ({ x, y, width }) =>
        Math.abs(x - box.x) < (width + box.width) / 2 && Math.abs(y - box.y) < LINE_HEIGHT;
      if (taken.some(overlaps)) continue;
      taken.push(box);
      context.fillStyle = colour;
      context.strokeText(text, box.x, box.y - 5);
      context.fillText(text, box.x, box.y - 5);
    }
  }

  #rounded(solid) {
    const discs = this.#discs(solid);
    material(solid.colour).forEach((tone, i) => {
      this.context.beginPath();
      this.#band(discs, BANDS[i]);
      this.context.fillStyle = tone;
      this.context.fill();
    });
  }

  #ball({ spheres: [sphere], colour }) {
    const { context } = this;
    const { x, y, size } = this.camera.project(sphere);
    const r = sphere[3] * size;
    const light = context.createRadialGradient(x + LIGHT[0] * r, y + LIGHT[1] * r, 0, x, y, r);
    light.addColorStop(0, material(colour).at(-1));
    light.addColorStop(1, material(colour)[2]);
    context.beginPath();
    context.arc(x, y, r, 0, 2 * Math.PI);
    context.fillStyle = light;
    context.fill();
  }

  /** A solid of one face is a wall, which is seen from both sides. */
  #faces({ faces, centre, colour }) {
    for (const face of faces) {
      const normal = g.unit(g.cross(g.sub(face[1], face[0]), g.sub(face[2], face[0])));
      const towardsEye = Math.sign(g.dot(normal, g.sub(this.camera.eye, face[0])));
      if (faces.length > 1 && towardsEye * g.dot(normal, g.sub(face[0], centre)) <= 0) continue;
      this.#flat(face, this.#tone(colour, g.scale(normal, towardsEye)));
    }
  }

  #cylinder(solid) {
    const { context, camera } = this;
    const { centre, ends, rims, radius, colour, hollow } = solid;
    const axis = g.unit(g.sub(ends[1], ends[0]));
    const view = g.unit(g.sub(camera.eye, centre));
    const across = g.unit(g.cross(axis, view));
    const [from, to] = [radius, -radius].map((by) => camera.project(g.add(centre, across, by)));
    const shading = context.createLinearGradient(from.x, from.y, to.x, to.y);
    [across, g.cross(across, axis), g.scale(across, -1)].forEach((normal, i) =>
      shading.addColorStop(i / 2, this.#tone(colour, normal)),
    );
    context.beginPath();
    this.#band(this.#discs(solid), OUTLINE);
    context.fillStyle = shading;
    context.fill();
    const seen = g.dot(view, axis) > 0 ? 1 : 0;
    const cap = this.#tone(colour, g.scale(axis, seen ? 1 : -1));
    this.#flat(rims[seen], hollow && seen ? material(colour)[0] : cap);
  }

  #tone(colour, normal) {
    const light = g.dot(normal, this.camera.direction(LIGHT));
    return material(colour)[Math.round((TONES - 1) * g.clamp(0.25 + 0.75 * light, 0, 1))];
  }

  #flat(points, colour) {
    this.context.beginPath();
    this.#trace(points);
    this.context.fillStyle = colour;
    this.context.fill();
  }

  /** A solid's spheres in the picture's frame, in pixels. */
  #discs({ spheres }) {
    const { size: scale } = this.camera.project(spheres[0]);
    return spheres.map((sphere) => {
      const { x, y, depth, size } = this.camera.project(sphere);
      return [x, y, depth * scale, sphere[3] * size];
    });
  }

  #band(discs, normals) {
    normals.forEach((normal, i) => {
      const [x, y] = g.support(discs, normal);
      this.context[i ? "lineTo" : "moveTo"](x, y);
    });
  }

  #trace(points) {
    points.forEach((point, i) => {
      const { x, y } = this.camera.project(point);
      this.context[i ? "lineTo" : "moveTo"](x, y);
    });
  }

  #fill(colour, alpha) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: alpha });
    this.context.fill();
    this.context.globalAlpha = 1;
  }
}
