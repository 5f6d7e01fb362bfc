// A perspective camera that orbits the arm, by mouse or by fingers.

import * as g from "./geometry.js";

const DISTANCE = 3.2; // in spans of the arm
const BUTTONS = 64; // pixels on the right, which the view's buttons cover
const TURN = 1 / 160; // radians for a pixel
export const PRESETS = {
  "3D": { azimuth: -0.95, elevation: 0.36 },
  Top: { azimuth: -Math.PI / 2, elevation: Math.PI / 2 },
  Front: { azimuth: 0, elevation: 0.03 },
  Side: { azimuth: -Math.PI / 2, elevation: 0.03 },
};

export class Camera {
  #changed;

  constructor(canvas, changed) {
    this.#changed = changed;
    this.look("3D");
    const pointers = new Map();
    const gap = () => {
      const [a, b] = pointers.values();
      return Math.hypot(a.x - b.x, a.y - b.y);
    };
    const magnify = (factor) => (this.zoom = g.clamp(this.zoom * factor, 0.4, 8));
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
    };
    canvas.onlostpointercapture = ({ pointerId }) => pointers.delete(pointerId);
    canvas.onpointermove = (event) => {
      const before = pointers.get(event.pointerId);
      if (!before || !this.eye) return;
      const pinched = pointers.size > 1 && gap();
      const [right, down] = [event.x - before.x, event.y - before.y];
      pointers.set(event.pointerId, event);
      if (pinched) magnify(gap() / pinched);
      if (pinched || event.shiftKey) {
        const slide = this.offset(this.focus, [right, down, 0]);
        this.pan = g.add(this.pan, slide, -1 / pointers.size);
      } else {
        this.azimuth -= TURN * right;
        this.elevation = g.clamp(this.elevation + TURN * down, 0.03, Math.PI / 2);
      }
      changed();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      magnify(Math.exp(-event.deltaY / 800));
      changed();
    };
    canvas.ondblclick = () => this.look("3D");
  }

  look(preset) {
    Object.assign(this, PRESETS[preset], { zoom: 1, pan: [0, 0, 0] });
    this.#changed();
  }

  /** Sets the camera up for one picture. */
  aim(width, height, span) {
    const { azimuth, elevation } = this;
    const level = Math.cos(elevation);
    this.back = [level * Math.cos(azimuth), level * Math.sin(azimuth), Math.sin(elevation)];
    this.right = [-Math.sin(azimuth), Math.cos(azimuth), 0];
    this.up = g.cross(this.back, this.right);
    this.focus = g.add(this.pan, [0.26, 0, 0.19], span);
    this.eye = g.add(this.focus, this.back, DISTANCE * span);
    const clear = width - BUTTONS;
    this.focal = this.zoom * DISTANCE * Math.min(0.68 * clear, 0.76 * height);
    this.centre = [clear / 2, height / 2];
    this.near = 0.1 * span;
  }

  /** Pixels, the depth in metres, and `size`: pixels to a metre there. */
  project(point) {
    const ray = g.sub(point, this.eye);
    const depth = Math.max(-g.dot(ray, this.back), this.near);
    const size = this.focal / depth;
    const [x, y] = this.centre;
    return { x: x + size * g.dot(ray, this.right), y: y - size * g.dot(ray, this.up), depth, size };
  }

  /** A direction in the base frame, from one in the picture's: right, down and away. */
  direction([right, down, away]) {
    return g.add(g.add(g.scale(this.right, right), this.up, -down), this.back, -away);
  }

  /** The metres by which a point moves, for a move of so many pixels. */
  offset(point, pixels) {
    return g.scale(this.direction(pixels), 1 / this.project(point).size);
  }

  /** The same, for a point that slides on a level plane. Away from the plane is up. */
  levelOffset(point, [right, down, up]) {
    const towards = g.cross(this.right, g.AXES.z);
    const level = g.add(g.scale(this.right, right), towards, down / Math.max(this.back[2], 0.25));
    return g.scale(g.add(level, g.AXES.z, up), 1 / this.project(point).size);
  }
}
