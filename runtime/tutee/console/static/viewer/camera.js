// A perspective camera that orbits the arm, by mouse or by fingers.

import * as g from "./geometry.js";

const DISTANCE = 3.2; // in spans of the arm
const HOME = { azimuth: -0.95, elevation: 0.36, zoom: 1 };

export class Camera {
  constructor(canvas, changed) {
    Object.assign(this, HOME);
    const pointers = new Map();
    const gap = () => {
      const [a, b] = pointers.values();
      return Math.hypot(a.x - b.x, a.y - b.y);
    };
    const magnify = (factor) => (this.zoom = g.clamp(this.zoom * factor, 0.4, 4));
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
    };
    canvas.onlostpointercapture = ({ pointerId }) => pointers.delete(pointerId);
    canvas.onpointermove = (event) => {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      const pinched = pointers.size > 1 && gap();
      pointers.set(event.pointerId, event);
      if (pinched) {
        magnify(gap() / pinched);
      } else {
        this.azimuth -= (event.x - before.x) / 160;
        this.elevation = g.clamp(this.elevation + (event.y - before.y) / 160, 0.03, 1.5);
      }
      changed();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      magnify(Math.exp(-event.deltaY / 800));
      changed();
    };
    canvas.ondblclick = () => changed(Object.assign(this, HOME));
  }

  /** Sets the camera up for one picture. */
  aim(width, height, span) {
    const { azimuth, elevation } = this;
    const level = Math.cos(elevation);
    this.back = [level * Math.cos(azimuth), level * Math.sin(azimuth), Math.sin(elevation)];
    this.right = [-Math.sin(azimuth), Math.cos(azimuth), 0];
    this.up = g.cross(this.back, this.right);
    this.eye = g.add(g.scale([0.26, 0, 0.19], span), this.back, DISTANCE * span);
    this.focal = this.zoom * DISTANCE * Math.min(0.68 * width, 0.76 * height);
    this.centre = [width / 2, height / 2];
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

  /** A point, moved by pixels across the picture. */
  shift(point, right, down) {
    const { size } = this.project(point);
    return g.add(g.add(point, this.right, right / size), this.up, -down / size);
  }
}
