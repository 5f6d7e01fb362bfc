"""Reads and sets the poses of a MuJoCo scene's objects."""

import threading
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from tutee.arrays import Array
from tutee.robots.mjcf import Mjcf
from tutee.robots.mujoco_objects import Anchor, Survey
from tutee.robots.mujoco_shapes import matrix_pose
from tutee.robots.simulated_scene import Layout, Poses
from tutee.world import poses

PLACEMENTS = "body_pos", "body_quat", "geom_pos", "geom_quat", "site_pos", "site_quat"


def _appearance(model: Any, data: Any) -> list[Array]:
    return [data.qpos, data.mocap_pos, data.mocap_quat, *(getattr(model, n) for n in PLACEMENTS)]


def set_appearance(model: Any, data: Any, appearance: bytes) -> None:
    """Poses a copy of a model as `MujocoScene.appearance` has it."""
    arrays = _appearance(model, data)
    parts = np.split(np.frombuffer(appearance), np.cumsum([each.size for each in arrays]))
    for array, values in zip(arrays, parts, strict=False):
        array.flat[:] = values
    model.geom_sameframe[model.geom_bodyid == 0] = 0  # those of the world may have been moved
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)


class MujocoScene:
    """Owns where the model's fixed things began. Whoever steps the simulation holds `lock`."""

    def __init__(self, arm: Mjcf, data: Any, restart: Callable[[], object], publish: bool) -> None:
        self._model, self._data, self._restart = arm.model, data, restart
        survey = Survey(arm, data) if publish else None
        self.layout = survey.layout if survey else Layout()
        self._anchors = survey.anchors if survey else {}
        self._offsets = np.reshape([each.offset for each in self._anchors.values()], (-1, 7))
        self._bodies = {each.id for each in self._anchors.values() if each.kind == "body"}
        self._start = {name: getattr(arm.model, name).copy() for name in PLACEMENTS}
        self.lock = threading.Lock()

    def poses(self) -> Poses:
        with self.lock:
            frames = np.reshape(
                [self._frame(*each[:2]) for each in self._anchors.values()], (-1, 7)
            )
        return dict(zip(self._anchors, poses.compose(frames, self._offsets).tolist(), strict=True))

    def appearance(self) -> bytes:
        with self.lock:
            arrays = _appearance(self._model, self._data) if self._model.ncam else []
            return b"".join(each.tobytes() for each in arrays)

    def arrange(self, objects: Poses, reset: bool) -> None:
        with self.lock:
            if reset:
                for name, values in self._start.items():
                    getattr(self._model, name)[:] = values
                self._restart()
            for name in (each for each in self._anchors if each in objects):  # parents first
                self._place(self._anchors[name], np.array(objects[name]))
                mujoco.mj_kinematics(self._model, self._data)
            mujoco.mj_forward(self._model, self._data)

    def _place(self, anchor: Anchor, pose: Array) -> None:
        model, data, (kind, index, offset) = self._model, self._data, anchor
        change = poses.compose(pose, poses.invert(poses.compose(self._frame(kind, index), offset)))
        if kind != "body":
            element = getattr(model, kind)(index)
            element.pos, element.quat = np.split(
                poses.compose(change, self._frame(kind, index)), [3]
            )
            element.sameframe = 0
            if kind == "geom":  # the world's tree of bounding boxes is built only once
                model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
            return
        body = model.body(self._mount(index))
        wanted = poses.compose(change, self._frame("body", body.id))
        if self._is_free(body.id):
            data.qpos[model.jnt_qposadr[body.jntadr[0]] :][:7] = wanted
            data.qvel[body.dofadr[0] :][:6] = 0
        elif (mocap := body.mocapid[0]) >= 0:
            data.mocap_pos[mocap], data.mocap_quat[mocap] = wanted[:3], wanted[3:]
        else:
            parent = self._frame("body", body.parentid[0])
            at_zero = poses.compose(parent, np.concatenate([body.pos, body.quat]))
            local = poses.compose(poses.invert(parent), poses.compose(change, at_zero))
            body.pos, body.quat = local[:3], local[3:]

    def _mount(self, body: int) -> int:
        """A door or a drawer moves with the object that it is mounted on."""
        model = self._model
        if not model.body_jntnum[body] or self._is_free(body):
            return body
        above = body
        while above := int(model.body_parentid[above]):
            if above in self._bodies:
                return self._mount(above)
        return body

    def _is_free(self, body: int) -> bool:
        model, free = self._model, int(mujoco.mjtJoint.mjJNT_FREE)
        return bool(model.body_jntnum[body] and model.jnt_type[model.body_jntadr[body]] == free)

    def _frame(self, kind: str, index: int) -> Array:
        if kind == "body":
            return np.concatenate([self._data.xpos[index], self._data.xquat[index]])
        element = getattr(self._data, kind)(index)
        return matrix_pose(element.xpos, element.xmat)
