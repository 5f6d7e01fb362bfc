// Vectors are [x, y, z]; a pose is { at, rotation }, with the quaternion's w first.

export const add = (a, b, k = 1) => [a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]];
export const sub = (a, b) => add(a, b, -1);
export const scale = (a, k) => [k * a[0], k * a[1], k * a[2]];
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const length = (a) => Math.hypot(...a);
export const unit = (a) => scale(a, 1 / (length(a) || 1));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const cross = (a, b) => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];

export const axisAngle = (axis, angle) => [
  Math.cos(angle / 2),
  ...scale(axis, Math.sin(angle / 2)),
];
export const inverse = ([w, ...v]) => [w, ...scale(v, -1)];
export const multiply = ([w, ...v], [s, ...u]) => [
  w * s - dot(v, u),
  ...add(add(cross(v, u), u, w), v, s),
];
export const rotate = ([w, ...v], point) => add(point, cross(v, add(cross(v, point), point, w)), 2);

export const pose = (numbers) => ({ at: numbers.slice(0, 3), rotation: numbers.slice(3) });
export const compose = (a, b) => ({
  at: add(a.at, rotate(a.rotation, b.at)),
  rotation: multiply(a.rotation, b.rotation),
});
export const transform = ({ at, rotation }, point) => add(at, rotate(rotation, point));

/** The pose that a joint adds at `position`. */
export const jointMotion = (axis, slides, position) => ({
  at: scale(axis, slides ? position : 0),
  rotation: axisAngle(axis, slides ? 0 : position),
});

/** Roll, pitch and yaw: turns about the base's x, y and z, in that order. */
export const rollPitchYaw = ([w, x, y, z]) => [
  Math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
  Math.asin(clamp(2 * (w * y - z * x), -1, 1)),
  Math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
];

export const AXES = { x: [1, 0, 0], y: [0, 1, 0], z: [0, 0, 1] };
export const ORIGIN = pose([0, 0, 0, 1, 0, 0, 0]);

/** `count` angles, evenly round a circle, as their cosines and sines. */
export const around = (count) =>
  Array.from({ length: count }, (_, i) => (2 * Math.PI * i) / count).map((angle) => [
    Math.cos(angle),
    Math.sin(angle),
  ]);

/** Unit vectors round `axis`, each at `angle` from it. */
export function cone(axis, angle, count) {
  const u = unit(cross(axis, Math.abs(axis[2]) < 0.9 ? AXES.z : AXES.x));
  const [v, tip, radius] = [cross(axis, u), scale(axis, Math.cos(angle)), Math.sin(angle)];
  return around(count).map(([cos, sin]) => add(add(tip, u, radius * cos), v, radius * sin));
}

/** The point that lies farthest along a unit vector, on the hull of spheres [x, y, z, radius]. */
export function support(spheres, direction) {
  const [dx, dy, dz] = direction;
  let farthest;
  let most = -Infinity;
  for (const sphere of spheres) {
    const reach = dx * sphere[0] + dy * sphere[1] + dz * sphere[2] + sphere[3];
    if (reach <= most) continue;
    most = reach;
    farthest = sphere;
  }
  return add(farthest, direction, farthest[3]);
}

/** At most about `most` of the rows, with the first and the last. */
export const thinned = (rows, most = 120) =>
  rows.filter((_, i) => i % Math.ceil(rows.length / most) === 0 || i === rows.length - 1);
