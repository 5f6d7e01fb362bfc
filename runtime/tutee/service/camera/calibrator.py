"""Calibrates the camera: the arm shows it a tag in several poses."""

import asyncio
import time
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.planning import JointGoal, Planner
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Point, Pose
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import MotionFailedError, Run, Started
from tutee.service.camera.feed import CameraFeed
from tutee.service.core.questions import Question
from tutee.vision import messages
from tutee.vision.messages import Calibration, TagView
from tutee.world import poses

SPAN = 0.14  # of the arm's reach, that the tool goes to each side
TILT = 0.3  # radians
FARTHEST = 0.8  # radians that a joint may go from the start, so that no elbow or wrist flips
DISTANT = 20.0  # metres; a camera that is further away was given in other units
SETTLING = 0.3  # seconds at rest before a view
PATIENCE, RETRY = 5.0, 0.1  # seconds, for a frame from `camera.see`
TOO_PLAIN = (
    "The view is so plain that a bump of the camera may go unnoticed. Bring an edge of the table, "
    "the robot's base or a printed sheet into view, and calibrate again."
)
# Each view as x, y and z in spans, and a turn about x, y and z in tilts. None is below the start,
# since nothing on the table can be seen yet. Each is near the one before it.
_ROUND = np.array(
    [
        [1, 0, 0, 0, 1, 0],
        [1, 1, 0, -1, 0, 1],
        [0, 1, 0, 1, 0, 0],
        [-1, 1, 0, 0, -1, -1],
        [-1, 0, 0, -1, 0, 0],
        [-1, -1, 0, 0, 1, 1],
        [0, -1, 0, 0, -1, 0],
        [1, -1, 0, 1, 0, -1],
        [0.7, -0.7, 0.8, -0.7, -0.7, 0],
        [0.7, 0.7, 1.4, 0.7, -0.7, -1],
        [-0.7, 0.7, 0.8, 0.7, 0.7, 0],
        [-0.7, -0.7, 1.4, -0.7, 0.7, 1],
        [0, 0, 1.4, 0, 0, -1],
    ]
)
VIEWS = np.r_[_ROUND, _ROUND[::-1] * [1, 1, 1, -1, -1, -1]]  # and back, tilted the other way

Term = Annotated[float, Meta(ge=-20, le=20)]
Corners = list[list[float]]
Side = Annotated[int, Meta(ge=16, le=4096)]


class CameraCalibrator:
    def __init__(
        self, feed: CameraFeed, control: Control, executor: Executor, planner: Planner
    ) -> None:
        self._feed, self._control, self._executor = feed, control, executor
        self._kinematics = planner.kinematics

    @method("camera.calibrate")
    async def start(self, *, token: MotionToken) -> Started:
        """Calibrates the camera from a tag that the arm holds. It asks first, and then moves the
        tag through nearby poses. The run's notes give the error. A poor calibration is not kept."""
        if not await self._view(-np.inf, is_first=True):
            raise InputError(
                "The camera does not see tag 0. Print it (`tutee camera tag`), fix it on stiff "
                "card, and have the arm hold it 10 cm above the table, facing the camera.",
                "no_tag",
            )
        return await self._executor.start(token, "calibrating the camera", self._calibrate)

    @method("camera.place")
    async def place(
        self,
        matrix: tuple[Point, Point, Point],
        pose: Pose,
        size: tuple[Side, Side],
        distortion: Annotated[list[Term], Meta(max_length=5)] = [],  # noqa: B006
    ) -> None:
        """Sets a calibration that was made elsewhere: OpenCV's intrinsics, the camera's pose in the
        base frame with OpenCV's axes, and the pictures' width and height."""
        (fx, _, cx), (skew, fy, cy), last = matrix
        is_lens = 0.1 < fx / size[0] < 20 and 0.5 < fy / fx < 2 and (skew, *last) == (0, 0, 0, 1)
        if not (is_lens and 0 < cx < size[0] and 0 < cy < size[1]):
            raise InputError(
                "`matrix` must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels of this `size`.",
                "bad_params",
            )
        checked = poses.as_pose(pose, "The camera's pose")
        if np.linalg.norm(checked[:3]) > DISTANT or poses.rotate(checked[3:], [0, 0, 1])[2] >= 0:
            raise InputError(
                f"The camera must be within {DISTANT:g} m, and look down. Give `pose` in metres, "
                "with OpenCV's axes: z is the way that it looks, and y is down in the picture.",
                "bad_params",
            )
        calibration = Calibration([*matrix], checked.tolist(), distortion, size)
        await self._feed.place(messages.Placement(calibration, b""))

    async def _calibrate(self, run: Run) -> None:
        span, executor = SPAN * self._kinematics.reach, self._executor
        across, up = 100 * span * np.hypot(*VIEWS.T[:2]).max(), 100 * span * VIEWS[:, 2].max()
        tilt = np.degrees(TILT * np.linalg.norm(VIEWS[:, 3:], axis=1).max())
        reason = (
            f"The tool will go up to {across:.0f} cm in every direction across the table and "
            f"{up:.0f} cm up, and turn by up to {tilt:.0f}°."
        )
        await executor.ask(run, Question.because(reason, "Is that space clear?"))
        start, views = self._control.latest.commanded, []
        # An arm of five joints takes about a second over these, which would trip the watchdog.
        goals = await asyncio.to_thread(lambda: [self._goal(start, span, view) for view in VIEWS])
        for goal in (*filter(len, goals), start):
            try:
                plan = await executor.plan(partial(_steps_to, goal))
            except InputError:  # a pose that the scene does not allow
                continue
            if not (plan.widest_route and plan.widest_route.avoids) or goal is start:
                await executor.execute(executor.prepare(run, plan))
                await executor.idle(run, lambda: False, SETTLING)
                views += await self._view(time.monotonic() - SETTLING / 2)
        try:
            fit = await self._feed.ask(messages.FitCalibration(views), messages.Placement)
        except TuteeError as error:
            raise MotionFailedError(error.code, str(error)) from None
        await self._feed.place(fit)
        run.summary.achieved = True
        millimetres = 1000 * (fit.calibration.error or 0)
        run.summary.notes.append(
            f"From {len(views)} views, places on the table are good to about {millimetres:.1f} mm."
        )
        if not fit.shows_bumps:
            run.summary.notes.append(TOO_PLAIN)

    def _goal(self, start: Array, span: float, view: Array) -> Array:
        """Joint positions, or none if the arm cannot easily get there."""
        pose = self._kinematics.forward(start)
        turn = poses.from_rotation_vectors(TILT * view[3:])
        try:
            wanted = np.r_[pose[:3] + span * view[:3], poses.multiply(turn, pose[3:])]
            goal: Array = self._kinematics.solutions(wanted, start)[0]
        except InputError:
            return start[:0]
        return goal if np.abs(goal - start).max() <= FARTHEST else start[:0]

    async def _view(self, since: float, is_first: bool = False) -> list[TagView]:
        """One, if the tag is seen in a frame that was taken after this time."""
        deadline = time.monotonic() + PATIENCE * (not is_first)
        while True:
            before = self._control.latest.measured
            try:
                corners = await self._feed.ask(messages.FindTag(since, is_first), Corners)
                break
            except TuteeError as error:
                if error.code != "no_frame" or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(RETRY)
        tool = self._kinematics.forward((before + self._control.latest.measured) / 2)
        return [TagView(corners, tool.tolist())] if corners else []


def _steps_to(goal: Array, _: Array) -> list[JointGoal]:
    return [JointGoal(goal)]
