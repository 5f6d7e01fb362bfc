// The arm and its surroundings, as solids for the renderer.
//
// Every solid is the convex hull of its `spheres`, [x, y, z, radius], of which a corner has no
// radius. One with `faces` is flat-sided, and one with `rims` is a cylinder.

import { colourOf, theme } from "./colours.js";
import * as g from "./geometry.js";

const RIM = 20; // points
const MARKER = [0.04, 0.04, 0.04]; // metres, for an object of unknown size
const BOUNDLESS = 10; // metres: a box that is this long and wide stands for a floor or a wall
const LONG_LINK = 0.22; // of the reach; shorter links are drawn darker
const LEVEL = g.around(16).map(([x, y]) => [x, y, 0]);
// Bit k of a corner's index says at which end of axis k it is. The top is last.
const FACES = [
  [0, 2, 6, 4],
  [1, 3, 7, 5],
  [0, 1, 5, 4],
  [2, 3, 7, 6],
  [0, 1, 3, 2],
  [4, 5, 7, 6],
];

const mean = (points) =>
  g.scale(
    points.reduce((sum, point) => g.add(sum, point)),
    1 / points.length,
  );
const corner = (point) => [...point, 0];
const solid = (spheres, more) => ({ spheres, centre: mean(spheres), ...more });

/** The shadow that a solid casts straight down. */
export const footprint = ({ spheres }) => LEVEL.map((way) => g.support(spheres, way).with(2, 0));

/** The links of `robot.shape`, with the joints at `q` and the gripper at `opening`. */
export function armSolids({ frames, links }, reach, q, opening) {
  const positions = [...q, opening ?? 1];
  const placed = [];
  for (const { parent, origin, axis, slides, column, scale, offset } of frames) {
    const motion = g.jointMotion(axis, slides, offset + scale * positions[column]);
    placed.push(g.compose(g.compose(placed[parent] ?? g.ORIGIN, g.pose(origin)), motion));
  }
  return links.flatMap(({ name, frame, pieces }) => {
    const place = (sphere) => [...g.transform(placed[frame] ?? g.ORIGIN, sphere), sphere[3]];
    const isLong = (piece) =>
      piece.some((each) => g.length(g.sub(each, piece[0])) > LONG_LINK * reach);
    const colour = isLong(pieces.flat()) ? theme.link : theme.joint;
    return pieces.map((piece) => solid(piece.map(place), { kind: "link", name, colour }));
  });
}

/**
 * The objects and obstacles of `world.get`. Each has its `kind`, `name`, the place `at` which the
 * daemon has it, its `solids`, their `spheres` and `centre`, and its `shadow`. Stale objects are faint.
 */
export function worldThings({ objects, obstacles }, reach) {
  const located = Object.entries(objects).filter(([, { pose }]) => pose);
  return [
    ...located.map(([name, object]) => {
      const look = { colour: colourOf(name, object.attributes), alpha: object.stale ? 0.35 : 1 };
      return thing("object", name, object.pose.slice(0, 3), objectSolids(object), look);
    }),
    ...Object.entries(obstacles).map(([name, shape]) => obstacle(name, shape, reach)),
  ];
}

export const isBoundless = ({ size }) => size?.[0] >= BOUNDLESS && size[1] >= BOUNDLESS;

function obstacle(name, shape, reach) {
  const [length = 0, width = 0, height] = shape.size ?? [];
  const look = { colour: theme.obstacle, alpha: 0.6 };
  if (isBoundless(shape)) {
    const face = nearestFace(shape, reach);
    const plane = thing("obstacle", name, face.centre, [face], { ...look, alpha: 0.15 });
    return { ...plane, shadow: [], isPlane: true };
  }
  // A table's middle may be nearer than what stands on it.
  const isFloor = Math.min(length, width) > Math.max(height, reach / 3);
  return thing("obstacle", name, shape.centre, [{ ...primitive(shape), isFloor }], look);
}

/** The part of a boundless box's top that is within the arm's reach. */
function nearestFace({ centre, rotation, size }, reach) {
  const turn = { at: [0, 0, 0], rotation: rotation ?? g.ORIGIN.rotation };
  const normal = g.transform(turn, g.AXES.z);
  const at = g.scale(normal, g.dot(centre, normal) + size[2] / 2);
  const face = g
    .around(2 * RIM)
    .map(([x, y]) => g.transform({ ...turn, at }, [reach * x, reach * y, 0]));
  return solid(face.map(corner), { faces: [face], isFloor: true });
}

function thing(kind, name, at, solids, look) {
  const spheres = solids.flatMap((each) => each.spheres);
  const coloured = solids.map((each) => ({ ...each, ...look, kind, name }));
  return { kind, name, at, ...solid(spheres), solids: coloured, shadow: footprint({ spheres }) };
}

/** One with a size stands on its pose. One without is drawn round it, as wide as it says it is. */
function objectSolids({ pose, size: known, hollow, symmetry, attributes }) {
  const { at, rotation } = g.pose(pose);
  const width = Number(attributes.width) || MARKER[0];
  const size = known ?? [width, width, MARKER[2]];
  const centre = known ? g.transform({ at, rotation }, [0, 0, size[2] / 2]) : at;
  if (symmetry === 0) {
    return [{ ...primitive({ centre, rotation, radius: size[0] / 2, length: size[2] }), hollow }];
  }
  const box = primitive({ centre, rotation, size });
  if (!hollow) return [box];
  // Each wall is a solid of its own, so that what lies inside is drawn between them.
  const walls = box.faces.slice(0, -1).map((face) => solid(face.map(corner), { faces: [face] }));
  walls.at(-1).isFloor = true;
  return walls;
}

/** A box, a cylinder or a ball, from the fields of `world.obstacle`. */
function primitive({ centre, radius, size, length, rotation }) {
  const place = (offset) =>
    g.transform({ at: centre, rotation: rotation ?? g.ORIGIN.rotation }, offset);
  if (size) {
    const half = (i) => size.map((edge, axis) => ((i >> axis) & 1 ? edge : -edge) / 2);
    const corners = Array.from({ length: 8 }, (_, i) => place(half(i)));
    return solid(corners.map(corner), { faces: FACES.map((face) => face.map((i) => corners[i])) });
  }
  if (!length) return solid([[...centre, radius]]);
  const heights = [-length / 2, length / 2];
  const rims = heights.map((z) =>
    g.around(RIM).map(([x, y]) => place([radius * x, radius * y, z])),
  );
  return solid(rims.flat().map(corner), {
    rims,
    radius,
    ends: heights.map((z) => place([0, 0, z])),
  });
}
