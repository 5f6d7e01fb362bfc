"""Finds an arm, its tool and its actuators in a MuJoCo model."""

import logging
import math
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.robots.description import Axis, chain_urdf

TOOL_SITES = ("tool", "tcp", "pinch", "gripperframe", "attachment_site", "grip_site")
MAX_FINGERS = 4  # a hand with more actuators than this does more than open and close

log = logging.getLogger(__name__)


class Finger(NamedTuple):
    actuator: int
    closed: float  # the actuator's length then
    stroke: float  # what opening adds to that length


class Mjcf:
    """Owns the loaded model. `joints` and `actuators` are the arm's ids, from the base outwards."""

    def __init__(self, path: Path, tool: str | None) -> None:
        try:
            self.model = model = mujoco.MjModel.from_xml_path(str(path))
        except ValueError as error:
            raise _refusal(f"MuJoCo cannot load {path}: {' '.join(str(error).split())}") from None
        if model.nu != len(model.actuator_trnid):
            raise _refusal("The model has an actuator with several inputs. Give each just one.")
        self._sites = [model.site(i).name for i in range(model.nsite)]
        self._actuator_names = [model.actuator(i).name for i in range(model.nu)]
        self.tool = tool or self._named_tool_site()
        self.joints = self._joints_above(self._tool_body())
        if not self.joints:
            raise _refusal(f"No joint moves {self.tool}. Set [robot] tool to the arm's far end.")
        self.actuators = [self._actuator_of(joint) for joint in self.joints]
        self.names = [model.joint(j).name or f"joint{j}" for j in self.joints]
        self.slots: list[int] = model.jnt_qposadr[self.joints].tolist()
        self.dofs: list[int] = model.jnt_dofadr[self.joints].tolist()
        limited = model.jnt_limited[self.joints, None]
        self.ranges: Array = np.where(limited, model.jnt_range[self.joints], [-math.tau, math.tau])

    def urdf(self) -> str:
        data = mujoco.MjData(self.model)
        data.qpos[self.slots] = 0
        mujoco.mj_kinematics(self.model, data)
        slides = self.model.jnt_type == int(mujoco.mjtJoint.mjJNT_SLIDE)
        axes = [
            Axis(name, data.xanchor[j], data.xaxis[j], lower, upper, slides[j])
            for name, j, (lower, upper) in zip(self.names, self.joints, self.ranges, strict=True)
        ]
        frame = data.site(self.tool) if self.tool in self._sites else data.body(self.tool)
        return chain_urdf(axes, frame.xpos, _roll_pitch_yaw(frame.xmat.reshape(3, 3)))

    def greatest_inertias(self) -> Array:
        """What each joint has to move, at its worst over a seeded sample of poses."""
        model, data = self.model, mujoco.MjData(self.model)
        greatest, column, units = np.zeros(len(self.dofs)), np.empty(model.nv), np.eye(model.nv)
        lower, upper = self.ranges.T
        for pose in np.random.default_rng(0).uniform(lower, upper, (16, len(lower))):
            data.qpos[self.slots] = pose
            mujoco.mj_fwdPosition(model, data)
            for index, dof in enumerate(self.dofs):
                mujoco.mj_mulM(model, data, column, units[dof])
                greatest[index] = max(greatest[index], column[dof])
        return greatest

    def fingers(self, names: str | list[str] | None, inverted: bool) -> list[Finger]:
        """The actuators of those names, or else those that move parts of the arm's last link."""
        spare = [i for i in range(self.model.nu) if i not in self.actuators]
        if names is None:
            chosen = [i for i in spare if self._is_on_hand(i)]
            if len(chosen) > MAX_FINGERS or (spare and not chosen):
                log.warning(
                    "The arm has no gripper, though the model has the actuators %s. Set [robot] "
                    "gripper to those that close it.",
                    ", ".join(self._actuator_names[i] or str(i) for i in spare),
                )
                return []
        else:
            choices = {self._actuator_names[i]: i for i in spare}
            wanted = [names] if isinstance(names, str) else names
            if not choices.keys() >= set(wanted):
                raise _refusal(f"[robot] gripper is {names!r}. The choices are {sorted(choices)}.")
            chosen = sorted({choices[name] for name in wanted})
        ends = np.array([self._ends(self._checked(actuator)) for actuator in chosen])
        if len(chosen) > 1 and self._drives_joint()[chosen].all():
            ends = self._closed_end_first(chosen, ends)
        pairs = (ends[:, ::-1] if inverted and chosen else ends).tolist()
        return [Finger(i, low, high - low) for i, (low, high) in zip(chosen, pairs, strict=True)]

    def _is_on_hand(self, actuator: int) -> bool:
        model, target = self.model, self.model.actuator_trnid[actuator, 0]
        if self._drives_joint()[actuator]:
            body = model.jnt_bodyid[target]
        elif model.actuator_trntype[actuator] == int(mujoco.mjtTrn.mjTRN_TENDON):
            last = model.tendon_adr[target] + model.tendon_num[target] - 1
            on_joint = model.wrap_type[last] == int(mujoco.mjtWrap.mjWRAP_JOINT)
            body = (model.jnt_bodyid if on_joint else model.site_bodyid)[model.wrap_objid[last]]
        else:
            return False
        return self.joints[-1] in self._joints_above(body)

    def _closed_end_first(self, actuators: list[int], ends: Array) -> Array:
        """Mirrored fingers close at opposite ends: each at the one nearer the others' middle."""
        model, data = self.model, mujoco.MjData(self.model)
        joints, gears = model.actuator_trnid[actuators, 0], model.actuator_gear[actuators, 0]

        def centres(lengths: Array) -> Array:
            data.qpos[model.jnt_qposadr[joints]] = lengths / gears
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            return np.array(data.subtree_com[model.jnt_bodyid[joints]])

        halfway = centres(ends.mean(axis=1))
        others = (halfway.sum(axis=0) - halfway) / (len(actuators) - 1)
        low, high = (np.linalg.norm(centres(end) - others, axis=1) for end in ends.T)
        return np.where((high < low)[:, None], ends[:, ::-1], ends)

    def _ends(self, actuator: int) -> Array:
        """The actuator's lengths at the low and the high end of its travel."""
        model, target = self.model, self.model.actuator_trnid[actuator, 0]
        offset, spring = model.actuator_biasprm[actuator, :2]
        ends: Array = np.zeros(2)
        if spring < 0 and model.actuator_ctrllimited[actuator]:
            ends = model.actuator_gainprm[actuator, 0] * model.actuator_ctrlrange[actuator]
            ends = (ends + offset) / -spring
        elif self._drives_joint()[actuator]:
            ends = model.jnt_range[target] * model.actuator_gear[actuator, 0]
        elif model.actuator_trntype[actuator] == int(mujoco.mjtTrn.mjTRN_TENDON):
            ends = model.tendon_range[target] * model.actuator_gear[actuator, 0]
        if ends[0] == ends[1]:
            raise _refusal(
                f"The gripper {self._actuator_names[actuator]!r} has no ends. Give its joint or "
                "tendon a range, or make it a position actuator with a ctrlrange."
            )
        return ends

    def _tool_body(self) -> int:
        model = self.model
        bodies = [model.body(i).name for i in range(model.nbody)]
        if self.tool and self.tool in self._sites:
            return int(model.site_bodyid[self._sites.index(self.tool)])
        if self.tool and self.tool in bodies:
            return bodies.index(self.tool)
        choices = ", ".join(filter(None, [*self._sites, *bodies[1:]]))
        raise _refusal(f"Set [robot] tool to the site or body that is the tool: one of {choices}.")

    def _named_tool_site(self) -> str:
        """A site of a usual name, or the only one that ends in it, as robosuite's do."""
        prefixed = [site for site in self._sites if site.endswith("_grip_site")]
        usual = next((name for name in TOOL_SITES if name in self._sites), "")
        return usual or (prefixed[0] if len(prefixed) == 1 else "")

    def _joints_above(self, body: int) -> list[int]:
        """From the world outwards."""
        joints: list[int] = []
        while body:
            joints[:0] = np.flatnonzero(self.model.jnt_bodyid == body).tolist()
            body = self.model.body_parentid[body]
        return joints

    def _drives_joint(self) -> Any:
        return self.model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)

    def _actuator_of(self, joint: int) -> int:
        model = self.model
        found = np.flatnonzero(self._drives_joint() & (model.actuator_trnid[:, 0] == joint))
        kinds = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
        if len(found) != 1 or model.jnt_type[joint] not in kinds:
            raise _refusal(
                f"The joint {model.joint(joint).name or joint} moves {self.tool}, so it must be a "
                f"hinge or a slide with one actuator; it has {len(found)}. Is the tool a finger?"
            )
        return self._checked(int(found[0]))

    def _checked(self, actuator: int) -> int:
        if self.model.actuator_dyntype[actuator] or self.model.actuator_gaintype[actuator]:
            raise _refusal(
                f"The actuator {self._actuator_names[actuator]!r} has dynamics of its own. "
                "Make it a <position> or a <motor>."
            )
        return actuator


def make_force_actuator(model: Any, actuator: int) -> float:
    """Makes the actuator's control its force. Returns the most that it can give."""
    is_motor = not model.actuator_biasprm[actuator, :3].any()
    ends = np.array([-np.inf, np.inf])
    if model.actuator_forcelimited[actuator]:
        ends = model.actuator_forcerange[actuator].copy()
    if is_motor and model.actuator_ctrllimited[actuator]:
        reach = model.actuator_gainprm[actuator, 0] * model.actuator_ctrlrange[actuator]
        ends = np.clip(np.sort(reach), *ends)
    model.actuator_forcerange[actuator] = ends
    model.actuator_forcelimited[actuator] = np.isfinite(ends).all()
    model.actuator_ctrllimited[actuator] = False
    model.actuator_gainprm[actuator, 0] = 1
    model.actuator_biastype[actuator] = mujoco.mjtBias.mjBIAS_AFFINE
    model.actuator_biasprm[actuator] = 0
    return float(np.abs(ends).min())


def _roll_pitch_yaw(turn: Array) -> list[float]:
    # Roll comes from what yaw leaves, so that it stays right where the pitch is 90°.
    yaw = math.atan2(turn[1, 0], turn[0, 0])
    cos, sin = math.cos(yaw), math.sin(yaw)
    forward, left = cos * turn[0] + sin * turn[1], cos * turn[1] - sin * turn[0]
    return [math.atan2(-left[2], left[1]), math.atan2(-turn[2, 0], forward[0]), yaw]


def _refusal(message: str) -> InputError:
    return InputError(message, "bad_config")
