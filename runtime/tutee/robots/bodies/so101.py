"""Boxes that contain an SO-101 follower, in millimetres. The jaws' are covered more finely."""

import math

from tutee.robots.bodies.layout import Finger, Link, box, lay_out
from tutee.world import Kinematics
from tutee.world.body import Body

LINKS = {
    "base": [
        ((-23, -56, -3), (65, 56, 16)),
        ((-23, -23, 16), (20, 23, 24)),
        ((-31, -26, 24), (53, 26, 70)),
    ],
    "shoulder": [
        ((26, -20, 16), (87, 20, 72)),
        ((28, -27, 72), (90, 26, 73)),
        ((51, -27, 73), (90, 29, 127)),
    ],
    "upper arm": [((57, -32, 104), (82, 36, 247)), ((82, -20, 216), (108, 20, 242))],
    "forearm": [
        ((85, -31, 217), (187, 35, 242)),
        ((187, -27, 214), (216, 30, 252)),
        ((216, -20, 222), (243, 20, 247)),
    ],
    "wrist": [
        ((220, -28, 219), (283, -14, 250)),
        ((253, -14, 218), (299, 17, 255)),
        ((220, 17, 219), (299, 36, 250)),
    ],
    "gripper": [
        ((292, -23, 214), (298, 12, 247)),
        ((298, -29, 198), (331, 25, 266)),
        ((331, -16, 198), (344, 17, 222)),
        ((344, -11, 201), (358, 12, 222)),
        ((358, -9, 206), (375, 10, 224)),
        ((375, -8, 213), (387, 8, 225)),
        ((387, -6, 217), (398, 7, 227)),
    ],
    "moving jaw": [
        ((306, -26, 243), (340, 24, 266)),
        ((340, -14, 245), (350, 11, 263)),
        ((350, -11, 245), (378, 9, 262)),
        ((378, -9, 244), (388, 7, 258)),
        ((388, -7, 242), (399, 6, 253)),
    ],
}
JAWS_FROM = 340  # along x
JAW_POINT, JAW_AXIS = (316.6, 17.6, 255.5), (0, -0.9988, -0.0487)
JAW_CLOSED = math.radians(-10)  # from where it is drawn
MAY_TOUCH = [("wrist", "moving jaw")]  # always 9 mm apart


def so101_body(arm: Kinematics, jaw_travel: float) -> Body:
    """`jaw_travel` is the radians from closed to open."""
    jaw = Finger(JAW_POINT, JAW_AXIS, jaw_travel, slides=False, closed=JAW_CLOSED)
    joints: list[int | Finger] = [*range(6), jaw]
    links = [
        Link(
            name,
            joint,
            [box(low, high, 1.0 if low[0] >= JAWS_FROM else 2.0) for low, high in boxes],
        )
        for joint, (name, boxes) in zip(joints, LINKS.items(), strict=True)
    ]
    return lay_out(arm, links, MAY_TOUCH)
