from typing_extensions import disjoint_base

from tutee._native.gripper import GripperControl
from tutee._native.kinematics import Chain
from tutee._native.shared_memory import Link

@disjoint_base
class MotionControl:
    def __init__(
        self, link: Link, robot: object, chain: Chain, gripper: GripperControl
    ) -> None: ...
