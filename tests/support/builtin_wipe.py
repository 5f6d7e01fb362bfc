"""A wipe for the built-in arm, on a table just below its home pose."""

import numpy as np

from tests.daemon import HOME_POSE, JOINTS, smooth
from tests.support.tabletop import ARM

HOME = ARM.forward(HOME_POSE)
TABLE = HOME[2] - 0.02  # its height


def wipe(force=30, stroke=0.04):
    """The parameters of `demo.add`."""
    time = np.linspace(0, 2, 201)

    def during(begin, end):
        return smooth(((time - begin) / (end - begin)).clip(0, 1))

    path = np.tile(HOME, (len(time), 1))
    path[:, 2] -= 0.02 * (during(0, 0.4) - during(1.6, 2))
    path[:, 1] += stroke * during(0.6, 1.4)
    joints = ARM.follow(path, HOME_POSE)[0]
    effort = ARM.jacobian(joints)[:, 2] * (force * (during(0.4, 0.6) - during(1.4, 1.6)))[:, None]
    return {"names": JOINTS, "time": time, "positions": joints, "effort": effort}
