"""Jobs in which the cube's place decides how it must be got into the bin.

Each teacher does the plain thing where that works, and something else where it does not.
`DESIGN` may be looked at while a method is worked on. `SET_ASIDE` is only measured.
"""

import numpy as np

from tests.support.floating_hand import Waypoint, at, block, container, slab
from tests.support.outcome_jobs import BIN, BIN_SHAPE, CUBE, CUBE_SHAPE, Job, is_in, over, put, take

LOWER, UPPER = np.array([0.3, -0.15]), np.array([0.6, 0.15])  # of the cube's places
BIN_AT = at(0.4, -0.32)
LOW = np.array([0, 0, 0.08])


def scene_at(place):
    return {"cube": at(*np.clip(place[:2], LOWER, UPPER)), "bin": BIN_AT}


def _job(grasp, fixed=None, reach=np.inf):
    """`fixed` is the name, centre and size of a box that stands on the table."""
    return Job(
        block("cube", CUBE) + container("bin", BIN) + (slab(*fixed[1:]) if fixed else ""),
        {"cube": CUBE_SHAPE, "bin": BIN_SHAPE},
        lambda random: scene_at(random.uniform(LOWER, UPPER)),
        lambda scene: grasp(over(scene["cube"], 0.02)) + put(over(BIN_AT, 0.08), up=LOW / 4),
        is_in("cube", "bin"),
        reach,
        {fixed[0]: fixed[1:]} if fixed else {},
    )


def _beside_wall(place):
    """The hand is too wide to come down beside the wall, unless it is turned."""
    if place[1] < 0.085:
        return take(place, up=LOW)
    steps = take(place, np.pi / 2, up=LOW)
    return [steps[0]._replace(place=place + LOW - [0, 0.08, 0]), *steps]


def _far_away(place):
    """The wrist does not reach, unless the fingers point outwards."""
    return take(place, tilt=0.6 * (np.hypot(*place[:2]) > 0.55), up=LOW)


def _behind_screen(place):
    """The cube must be lifted over the screen."""
    if place[0] < 0.47:
        return take(place, up=LOW)
    high = np.array([0, 0, 0.2])
    return [*take(place, up=high), Waypoint(over(BIN_AT, 0.22), 0, 0, "put")]


def _under_shelf(place):
    """The hand must come in from the side."""
    if place[0] < 0.53:
        return take(place, up=LOW)
    steps = take(place, tilt=1.1, up=np.array([-0.1, 0, 0.02]))
    return [
        steps[0]._replace(place=steps[0].place + LOW),
        *steps,
        steps[-1]._replace(place=steps[-1].place + LOW),
    ]


DESIGN = {
    "wall": _job(_beside_wall, ("wall", (0.45, 0.19, 0.09), (0.5, 0.02, 0.18))),
    "reach": _job(_far_away, reach=0.555),
}
SET_ASIDE = {
    "screen": _job(_behind_screen, ("screen", (0.59, -0.245, 0.08), (0.22, 0.01, 0.16))),
    "shelf": _job(_under_shelf, ("shelf", (0.66, 0, 0.15), (0.2, 0.5, 0.01))),
}
