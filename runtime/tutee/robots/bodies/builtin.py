"""The built-in arm is a slim cobot, with two fingers that end at the tool point."""

from tutee.robots.bodies.layout import Finger, Link, capsule, lay_out
from tutee.world import Kinematics
from tutee.world.body import Body

STROKE = 0.04  # metres, of each finger


def builtin_body(arm: Kinematics) -> Body:
    def finger(name: str, side: int) -> Link:
        y = 140 + 5 * side
        shape = capsule((340, y, 635, 5), (340, y, 585.5, 5), overshoot=0.5)
        return Link(name, Finger((340, y, 635), (0, side, 0), STROKE), [shape])

    upper_arm = [
        capsule((0, 160, 180, 40), (-300, 160, 700, 35)),
        capsule((-300, 160, 700, 35), (-300, 90, 700, 35)),
    ]
    hand = [
        capsule((340, 140, 700, 22), (340, 140, 665, 20)),
        capsule((340, 100, 648, 13), (340, 180, 648, 13)),
    ]
    links = [
        Link("base", 0, [capsule((0, 0, 50, 50), (0, 0, 130, 45))]),
        Link("shoulder", 1, [capsule((0, 0, 180, 45), (0, 100, 180, 42))]),
        Link("upper arm", 2, upper_arm),
        Link("forearm", 3, [capsule((-300, 40, 700, 35), (230, 40, 700, 25))]),
        Link("wrist", 4, [capsule((230, 70, 700, 24), (230, 140, 700, 24))]),
        Link("outer wrist", 5, [capsule((255, 140, 700, 22), (340, 140, 700, 22))]),
        Link("hand", 6, hand),
        finger("left finger", 1),
        finger("right finger", -1),
    ]
    return lay_out(arm, links)
