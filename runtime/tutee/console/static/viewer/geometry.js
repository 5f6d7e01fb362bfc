// Vectors are [x, y, z]; a pose is { at, rotation }, with the quaternion's w first.

export const add = (a, b, k = 1) => [a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]];
export const sub = (a, b) => add(a, b, -1);
export const scale = (a, k) => [k * a[0], k * a[1], k * a[2]];
export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
export const length = (a) => Math.hypot(...a);
export const unit = (a) => scale(a, 1 / (length(a) || 1));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const cross = (a, b) => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];

export const axisAngle = (axis, angle) => [Math.cos(angle / 2), ...scale(axis, Math.sin(angle / 2))];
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
