"""An arm that is described by its URDF and a few settings, as bridged and ROS 2 arms are."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from tutee.config.settings import Positive, Section
from tutee.errors import InputError
from tutee.robots.description import Limits, Robot, fingerprint
from tutee.robots.driver import locate
from tutee.world import Kinematics


class UrdfArmSettings(Section, frozen=True, kw_only=True):
    joints: list[str] | None = None
    tool: str | None = None
    rate_hz: Annotated[float, Meta(ge=50, le=1000)] = 100.0
    velocity: Positive = 1.0
    acceleration: Positive = 4.0
    jerk: Positive = 100.0
    lag: Annotated[float, Meta(ge=0, le=1)] = 0.05
    tolerance: Annotated[float, Meta(gt=0, le=1)] = 0.1
    floats: bool = False
    simulated: bool = False
    calibration: str = ""

    def robot(self, model: str, urdf: str, has_gripper: bool) -> Robot:
        chain = Kinematics(urdf, self.joints, self.tool)
        count = len(chain.joints)
        return Robot(
            model=model,
            joints=chain.joints,
            limits=Limits(
                lower=np.nan_to_num(chain.lower, neginf=-math.tau).tolist(),
                upper=np.nan_to_num(chain.upper, posinf=math.tau).tolist(),
                velocity=np.minimum(chain.velocity, self.velocity).tolist(),
                acceleration=[self.acceleration] * count,
                jerk=[self.jerk] * count,
            ),
            rate_hz=self.rate_hz,
            urdf=urdf,
            tool=self.tool or "",
            lag=self.lag,
            tolerance=self.tolerance,
            floats=self.floats,
            has_gripper=has_gripper,
            simulated=self.simulated,
            calibration=fingerprint(chain.describe(), self.calibration),
        )


def read_urdf(path: str) -> str:
    try:
        return locate(path).read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"[robot] urdf cannot be read: {error}.", "bad_config") from None
