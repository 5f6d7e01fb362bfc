// The arm, its surroundings and the floor, as solids and lines.

import * as g from "./geometry.js";

/** A body for any chain: a housing along each joint's axis, and a tube on to the next. */
export function armSolids(chain, q, gripper, colours) {
  const { joints, tool } = chain.forward(q);
  const thickness = (i) => chain.reach * (0.052 - (0.024 * i) / Math.max(joints.length - 1, 1));
  const solids = [];
  const rod = (from, to, radius, material, cap) => solids.push({ from, to, radius, material, cap });
  const tube = (from, to, radius, inset, outset) => {
    const gap = g.sub(to, from);
    if (g.length(gap) <= inset + outset) return;
    rod(g.add(from, g.unit(gap), inset), g.add(to, g.unit(gap), -outset), radius, colours.link);
  };

  let last = g.add(chain.base, [0, 0, 0.014 * chain.reach]);
  rod(chain.base, last, 1.55 * thickness(0), colours.joint);
  joints.forEach(({ at, axis }, i) => {
    const radius = thickness(i);
    const along = g.dot(g.sub(at, last), axis);
    const outward = g.scale(axis, along < 0 ? -1 : 1);
    const corner = g.add(at, axis, -along);
    const inset = i ? 0.75 * thickness(i - 1) : 0;
    if (g.length(g.sub(corner, last)) < radius) {
      tube(last, at, 0.86 * radius, i ? thickness(i - 1) : 0, radius);
    } else {
      tube(last, corner, 0.74 * radius, inset, 0.75 * radius);
      if (Math.abs(along) > radius) {
        const end = g.add(at, outward, -radius);
        rod(g.add(corner, outward, -radius), end, radius, colours.joint, colours.cap);
      }
    }
    rod(g.add(at, axis, -radius), g.add(at, axis, radius), radius, colours.joint, colours.cap);
    last = at;
  });

  const radius = thickness(joints.length - 1);
  const gap = g.sub(tool.at, last);
  const ahead = g.length(gap) > radius ? g.unit(gap) : g.rotate(tool.rotation, [0, 0, 1]);
  if (gripper === null) {
    tube(last, tool.at, 0.4 * radius, radius, 0);
    return solids;
  }
  const side = g.rotate(tool.rotation, [0, 1, 0]);
  const palm = g.add(tool.at, ahead, -1.5 * radius);
  tube(last, palm, 0.6 * radius, radius, 0);
  rod(g.add(palm, side, -1.3 * radius), g.add(palm, side, 1.3 * radius), 0.4 * radius, colours.link);
  for (const by of [-1, 1].map((sign) => sign * radius * (0.22 + 0.8 * gripper))) {
    const knuckle = g.add(g.add(palm, side, by), ahead, 0.3 * radius);
    rod(knuckle, g.add(tool.at, side, by), 0.2 * radius, colours.joint);
  }
  return solids;
}

/** Objects and obstacles, each with a `name`. Stale objects are faint. */
export function worldSolids(world, reach, colours) {
  const marker = { radius: 0.028 * reach, length: 0.056 * reach };
  const objects = Object.entries(world?.objects ?? {})
    .filter(([, { pose }]) => pose)
    .map(([name, { pose, size, stale }]) => {
      const { at, rotation } = g.pose(pose);
      const centre = size ? g.add(at, g.rotate(rotation, [0, 0, size[2] / 2])) : at;
      const shape = solid({ centre, rotation, ...(size ? { size } : marker) });
      return { name, ...shape, material: colours.object, alpha: stale ? 0.35 : 1 };
    });
  const obstacles = Object.entries(world?.obstacles ?? {}).map(([name, shape]) => ({
    name,
    ...solid(shape),
    material: colours.obstacle,
    alpha: 0.55,
  }));
  return [...objects, ...obstacles];
}

/** A box, a cylinder or a ball, from the fields of `world.obstacle`. */
function solid({ centre, radius, size, length, rotation = [1, 0, 0, 0] }) {
  const place = (offset) => g.add(centre, g.rotate(rotation, offset));
  if (size) {
    const corner = (i) => place(size.map((edge, axis) => ((i >> axis) & 1 ? edge : -edge) / 2));
    const corners = Array.from(Array(8).keys(), corner);
    return { at: centre, from: centre, radius: size[2] / 2, corners };
  }
  if (!length) return { at: centre, from: centre, radius };
  return { at: centre, from: place([0, 0, -length / 2]), to: place([0, 0, length / 2]), radius };
}

/** A square grid, cut to a disc whose radius is a share of the reach. */
export function gridLines(reach, share) {
  const [radius, pitch] = [share * reach, reach / 8];
  const lines = [];
  for (let i = -Math.floor(radius / pitch); i * pitch < radius; i++) {
    const [at, half] = [i * pitch, Math.sqrt(Math.max(radius ** 2 - (i * pitch) ** 2, 0))];
    lines.push(
      [
        [at, -half, 0],
        [at, half, 0],
      ],
      [
        [-half, at, 0],
        [half, at, 0],
      ],
    );
  }
  return lines;
}
