"""Commands to the arm itself: enable, disable, stop, guide and grip."""

from msgspec import Struct

from tutee._native.shared_memory import Opcode
from tutee.errors import TuteeError
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Fraction
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.arm.gripper import Gripper
from tutee.service.arm.state import RobotCondition


class Gripped(Struct):
    gripper: float
    grip: str  # grasped, empty or unknown


class ArmCommands:
    def __init__(self, control: Control, gripper: Gripper, executor: Executor) -> None:
        self._control, self._gripper, self._executor = control, gripper, executor

    @method("robot.enable")
    async def enable(self, *, token: MotionToken) -> RobotCondition:
        """Lets the robot move, from the pose that it is in. Also recovers from a fault."""
        control = self._control
        await control.settle()
        if not (control.condition.is_enabled or control.latest.healthy):
            await self._recover(token)
        if not (await control.order(token, Opcode.ENABLE) or control.condition.is_enabled):
            raise TuteeError("fault", f"The robot cannot be enabled: {control.condition.reason}.")
        return control.condition

    @method("robot.disable")
    async def disable(self) -> RobotCondition:
        """Brakes, and takes no more motion until it is enabled. The arm stays up."""
        await self._control.disable()
        return self._control.condition

    @method("robot.stop", Access.STOP)
    def stop(self) -> None:
        """Brakes and holds. Ends runs, guiding and questions about motion; keeps a recording."""
        self._control.stop()

    @method("robot.guide")
    async def guide(self, holding: bool = False, *, token: MotionToken) -> RobotCondition:
        """Lets a person move the arm by hand. If the arm would fall, pass `holding` to confirm that
        someone is holding it."""
        control = self._control
        await control.settle()
        control.require("holding", "guiding")
        if not (holding or control.robot.floats):
            raise TuteeError(
                "hold_the_arm",
                "This arm may go limp when it is guided. Take hold of it, and say that you are "
                "holding it (`holding`, or `--holding`).",
            )
        if control.condition.state != "guiding":
            await self._executor.claim_arm(token)
            await control.order(token, Opcode.GUIDE_ARM)
        return control.condition

    @method("robot.gripper")
    async def grip(self, opening: Fraction, *, token: MotionToken) -> Gripped:
        """Moves the gripper, 0 closed to 1 open, and replies when it has come to rest."""
        self._executor.check_grip(opening)
        if not await self._gripper.move(token, opening):
            raise TuteeError("stopped", "A pause halted the gripper. Ask again.")
        return Gripped(self._control.latest.gripper, self._control.latest.grip.name.lower())

    async def _recover(self, token: MotionToken) -> None:
        await self._control.order(token, Opcode.RECOVER)
        # The driver connects between two ticks, so a few more of them tell how that went.
        with self._control.feed() as next_ticks:
            for _ in range(10):
                if (await next_ticks()).healthy[-1]:
                    return
