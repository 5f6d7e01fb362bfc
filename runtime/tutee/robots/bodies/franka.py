"""Shapes that contain a Franka FR3 or Panda, its Hand, and a tool. Lengths are millimetres."""

import math
from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array
from tutee.robots.bodies.layout import MM, Finger, Link, box, capsule, lay_out
from tutee.world import Kinematics, poses
from tutee.world.body import Body
from tutee.world.shapes import cover_cylinder
from tutee.world.shapes.geometry import moved

# The capsules of links 0 to 6. A link's flat end is rounded off inside its neighbour.
ARM = [
    [
        ((-93, 17, -5, 68), (-38, 19, 136, 39)),
        ((-55, -20, 65, 40), (-1, 70, 6, 26)),
        ((0, -74, 3, 22), (7, 0, 3, 67)),
        ((-25, -1, 17, 96), (1, 0, 133, 60)),
        ((-26, -3, 79, 76), (-98, -23, -5, 59)),
    ],
    [
        ((0, 0, 197, 57), (0, -38, 333, 68)),
        ((0, 1, 151, 57), (-41, -8, 346, 12)),
        ((5, -56, 275, 44), (0, 1, 175, 56)),
        ((0, -6, 160, 56), (0, -78, 333, 57)),
    ],
    [
        ((-6, 25, 341, 42), (0, -3, 540, 49)),
        ((0, -1, 487, 56), (5, 56, 441, 41)),
        ((0, 38, 332, 68), (0, 1, 465, 57)),
        ((0, 77, 333, 57), (0, 0, 514, 58)),
    ],
    [
        ((82, 17, 679, 36), (20, 11, 607, 56)),
        ((112, 17, 641, 37), (2, 0, 589, 55)),
        ((82, 57, 650, 61), (102, 21, 666, 41)),
        ((64, 37, 623, 71), (0, 0, 547, 61)),
    ],
    [
        ((36, 5, 787, 37), (85, -35, 648, 65)),
        ((82, -59, 649, 59), (0, 0, 715, 54)),
        ((76, -9, 610, 22), (3, -2, 703, 52)),
        ((65, -39, 672, 65), (1, 0, 754, 61)),
    ],
    [
        ((-34, 23, 1053, 15), (0, 1, 788, 59)),
        ((-28, 45, 890, 20), (28, 46, 870, 24)),
        ((36, 22, 1052, 13), (23, 6, 902, 29)),
        ((1, 3, 807, 57), (0, 50, 1038, 57)),
        ((0, 83, 1033, 57), (0, 29, 814, 56)),
    ],
    [
        ((61, -5, 1067, 47), (-6, -12, 1029, 53)),
        ((86, 1, 983, 48), (79, 1, 1070, 53)),
        ((62, -28, 1059, 23), (58, -6, 1001, 49)),
        ((51, 13, 1027, 27), (86, 3, 1067, 40)),
        ((28, -11, 1007, 49), (46, -10, 1041, 46)),
        ((-31, 10, 1056, 15), (49, 12, 1089, 22)),
    ],
]
MAY_TOUCH = [("link 5", "link 7")]  # always close, and kept apart by the range of joint 6

# The rest is given in the Hand's frame: z points out of the flange, and the fingers slide along y.
HAND_FRAME = np.array([0.088, 0, 0.926, 0, math.cos(math.pi / 8), math.sin(math.pi / 8), 0])
FLANGE_RADIUS, FLANGE_DEPTH = 45, 57
FLANGE_BOXES = [((-23, -54, -55), (24, 16, -10)), ((-42, 16, -56), (42, 88, -2))]
PALM = [
    ((-32, -41, -8), (-26, 77, 29)),
    ((-26, -82, -13), (-20, 98, 53)),
    ((-20, -104, -26), (23, 101, 66)),
    ((23, -61, -11), (32, 93, 41)),
]
FINGER = [(10.6, 26.5, 58, 88), (10.4, 22.5, 88, 101), (9.8, 18.2, 101, 112.4)]  # ±x, y, z from, to
STROKE = 0.04  # metres, of each finger
GRASP_DEPTH = 103.4  # of the Hand's own tool point
TOOL_RADIUS, TOOL_TIP = 35.0, 3.0


def franka_body(arm: Kinematics, has_hand: bool) -> Body:
    """A tool point beyond the Hand's may mean longer fingers or a held tool. It gets both."""
    tool = poses.transform(poses.invert(HAND_FRAME), arm.forward(np.zeros(7))[:3]) / MM
    flange = cover_cylinder(MM * FLANGE_RADIUS, MM * FLANGE_DEPTH, overshoot=0.002)
    flange[:, 2] -= MM * FLANGE_DEPTH / 2
    links = [
        *(Link(f"link {i}", i, [capsule(*ends) for ends in link]) for i, link in enumerate(ARM)),
        Link("link 7", 7, _on_flange([flange, *(box(*corners) for corners in FLANGE_BOXES)])),
    ]
    if has_hand:
        longer = max(tool[2] - GRASP_DEPTH, 0)
        links.append(Link("hand", 7, _on_flange([box(*corners) for corners in PALM])))
        links += [_finger("left finger", 1, longer), _finger("right finger", -1, longer)]
    if np.hypot(*tool[:2]) > TOOL_TIP or tool[2] > GRASP_DEPTH * has_hand + TOOL_TIP:
        length = float(np.linalg.norm(tool))
        tip = tool * (1 - TOOL_TIP / length)
        cone = capsule((0, 0, 0, min(TOOL_RADIUS, length / 2)), (*tip, TOOL_TIP), overshoot=0.5)
        links.append(Link("tool", 7, _on_flange([cone])))
    return lay_out(arm, links, MAY_TOUCH)


def _finger(name: str, side: int, longer: float) -> Link:
    boxes = []
    for x, y, start, end in FINGER:
        inner, outer = sorted((-0.2 * side, y * side))
        end += longer * (end == FINGER[-1][3])
        boxes.append(box((-x, inner, start), (x, outer, end), overshoot=1.0))
    direction = poses.rotate(HAND_FRAME[3:], (0, side, 0))
    return Link(name, Finger(HAND_FRAME[:3] / MM, direction, STROKE), _on_flange(boxes))


def _on_flange(shapes: Sequence[Array]) -> list[Array]:
    return [moved(HAND_FRAME, spheres) for spheres in shapes]
