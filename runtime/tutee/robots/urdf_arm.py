"""An arm that is described by its URDF and a few settings, as bridged and ROS 2 arms are."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from tutee.config.settings import Positive, Section
from tutee.errors import InputError
from tutee.robots.description import Limits, Robot, fingerprint
from tutee.robots.driver import locate
from tutee.world import Kinematics
from tutee.world.body import Body
from tutee.world.shapes.cautious import cautious_body
from tutee.world.shapes.fingers import body_with_fingers
from tutee.world.shapes.urdf_body import UrdfModel, read_srdf
from tutee.world.urdf import parse

# The acceleration and jerk of an arm that does not give its own. It moves cautiously, but in a
# collision to brake gently is the greater risk.
CAUTIOUS, IN_COLLISION = (4.0, 100.0), (10.0, 1000.0)


class UrdfArmSettings(Section, frozen=True, kw_only=True):
    joints: list[str] | None = None
    tool: str | None = None
    rate_hz: Annotated[float, Meta(ge=50, le=1000)] = 100.0
    velocity: Positive = 1.0
    acceleration: Positive | None = None
    jerk: Positive | None = None
    lag: Annotated[float, Meta(ge=0, le=1)] = 0.05
    tolerance: Annotated[float, Meta(gt=0, le=1)] = 0.1
    sag: Annotated[float, Meta(ge=0, le=1)] = 0.0
    floats: bool = False
    simulated: bool = False
    calibration: str = ""
    shapes: Literal["urdf", "kinematics"] = "urdf"
    srdf: str | None = None

    def robot(self, model: str, urdf: str, has_gripper: bool) -> Robot:
        chain = Kinematics(urdf, self.joints, self.tool)
        return Robot(
            model=model,
            joints=chain.joints,
            limits=self._limits(chain, *CAUTIOUS),
            collision_limits=self._limits(chain, *IN_COLLISION),
            rate_hz=self.rate_hz,
            urdf=urdf,
            tool=self.tool or "",
            lag=self.lag,
            tolerance=self.tolerance,
            sag=self.sag,
            floats=self.floats,
            has_gripper=has_gripper,
            simulated=self.simulated,
            calibration=fingerprint(chain.describe(), self.calibration),
        )

    def _limits(self, chain: Kinematics, acceleration: float, jerk: float) -> Limits:
        return Limits(
            lower=np.nan_to_num(chain.lower, neginf=-math.tau).tolist(),
            upper=np.nan_to_num(chain.upper, posinf=math.tau).tolist(),
            velocity=np.minimum(chain.velocity, self.velocity).tolist(),
            acceleration=[self.acceleration or acceleration] * len(chain.joints),
            jerk=[self.jerk or jerk] * len(chain.joints),
        )

    def body(
        self, robot: Robot, urdf_path: str | None, strokes: Mapping[str, tuple[float, float]]
    ) -> Body:
        """`strokes` gives a finger joint's positions when closed and when open."""
        model = UrdfModel(parse(robot.urdf), locate(urdf_path).parent if urdf_path else locate(""))
        if self.shapes == "kinematics" or not model.has_shapes:
            return cautious_body(robot.kinematics())
        may_touch = read_srdf(locate(self.srdf), model.links) if self.srdf else set()
        try:
            arm = robot.kinematics()
            return body_with_fingers(model, arm, may_touch, robot.has_gripper, strokes)
        except InputError as error:
            way_out = 'Or set [robot] shapes = "kinematics", to guess the arm\'s shape.'
            raise InputError(f"{error} {way_out}", "bad_config") from None


def read_urdf(path: str) -> str:
    try:
        return locate(path).read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"[robot] urdf cannot be read: {error}.", "bad_config") from None
