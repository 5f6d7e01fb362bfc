"""The body of a MuJoCo arm: the geoms that collide, with each mesh as its convex hull."""

import copy
import itertools
from typing import Any

import mujoco
import numpy as np

from tutee.arrays import Array
from tutee.robots.mjcf import Mjcf
from tutee.robots.mujoco_gripper import Gripper
from tutee.world import Kinematics, poses
from tutee.world.body import BASE_FRAME, Body, Frame, Part
from tutee.world.shapes import cover_box, cover_capsule, cover_cylinder
from tutee.world.shapes.assembly import ancestry, arm_frames, assemble, chain_pose
from tutee.world.shapes.cautious import cautious_body
from tutee.world.shapes.geometry import Hull, Shape, Spheres, cover_link, moved

GEOM, JOINT = mujoco.mjtGeom, mujoco.mjtJoint
OPENINGS = np.linspace(0, 1, 6)  # at which the fingers are watched
DOWNS = np.vstack([np.eye(3), -np.eye(3)])  # where gravity points at each, as they close again
SETTLE_TIME = 0.15  # seconds for each; the way to the first takes up to five times as long
MIN_TRAVEL = 1e-3  # metres or radians, of a joint that counts as moved by the gripper


def mujoco_body(arm: Mjcf, kinematics: Kinematics, data: Any, gripper: Gripper | None) -> Body:
    """`data` is the simulation at its start. It is left as it is."""
    model = arm.model
    bodies = arm_bodies(arm)
    geoms = {body: found for body in bodies if (found := _colliding_geoms(model, body))}
    if not any(model.body_weldid[body] for body in geoms):
        return cautious_body(kinematics)
    others = [j for j in range(model.njnt) if model.jnt_bodyid[j] in bodies and j not in arm.joints]
    samples = _watch_fingers(arm, data, gripper, others)
    closed = samples[0][1]
    frames, frame_of = _frames(arm, kinematics, bodies, samples)

    def placed(body: int, opening: float) -> Array:
        positions = np.append(np.zeros(len(arm.joints)), opening)
        return chain_pose(frames, ancestry(frames, frame_of[body]), positions)

    parts = []
    for body in geoms:
        name = model.body(body).name or f"body {body}"
        spheres = cover_link(name, [_shape(model, geom) for geom in geoms[body]])
        local = moved(
            poses.compose(poses.invert(placed(body, samples[0][0])), _pose(closed, body)), spheres
        )
        # A linkage is not quite linear in the opening, so each sphere grows by how far it strays.
        strays = [
            moved(placed(body, opening), local) - moved(_pose(seen, body), spheres)
            for opening, seen in samples
        ]
        local[:, 3] += np.linalg.norm(strays, axis=2).max(axis=0)
        parts.append(Part(name, frame_of[body], local))
    names = dict(zip(geoms, (part.name for part in parts), strict=True))
    may_touch = {
        frozenset((names[first], names[second]))
        for first, second in itertools.combinations(geoms, 2)
        if not _can_collide(model, geoms[first], geoms[second])
    }
    return assemble(frames, parts, kinematics.lower, kinematics.upper, "mujoco", may_touch)


def arm_bodies(arm: Mjcf) -> list[int]:
    """All that the first joint carries, after the nearest body above it that has a shape."""
    model = arm.model
    bodies = _subtree(model, model.jnt_bodyid[arm.joints[0]])
    base = int(model.body_parentid[bodies[0]])
    while base and not _colliding_geoms(model, base):
        base = int(model.body_parentid[base])
    return [base, *bodies] if base else bodies


def _subtree(model: Any, root: int) -> list[int]:
    bodies = [int(root)]
    for body in range(root + 1, model.nbody):
        if model.body_parentid[body] in bodies:
            bodies.append(body)
    return bodies


def _colliding_geoms(model: Any, body: int) -> list[int]:
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[model.pair_geom1] = collides[model.pair_geom2] = True
    is_terrain = np.isin(model.geom_type, [int(GEOM.mjGEOM_PLANE), int(GEOM.mjGEOM_HFIELD)])
    return np.flatnonzero(collides & ~is_terrain & (model.geom_bodyid == body)).tolist()


def _can_collide(model: Any, first: list[int], second: list[int]) -> bool:
    """By MuJoCo's own rules, for the geoms of two bodies."""
    listed = zip(model.pair_geom1, model.pair_geom2, strict=True)
    if any(set(pair) & set(first) and set(pair) & set(second) for pair in listed):
        return True
    low, high = sorted(model.geom_bodyid[[first[0], second[0]]].tolist())
    welds = model.body_weldid[[low, high]]
    is_parent = welds[0] and model.body_weldid[model.body_parentid[welds[1]]] == welds[0]
    filters_parents = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT)
    if (low << 16) + high in model.exclude_signature or (is_parent and filters_parents):
        return False
    kinds, affinities = model.geom_contype, model.geom_conaffinity
    matches = kinds[first, None] & affinities[second] | affinities[first, None] & kinds[second]
    return bool(matches.any())


def _watch_fingers(
    arm: Mjcf, start: Any, gripper: Gripper | None, others: list[int]
) -> list[tuple[float, Any]]:
    """The opening, and the simulation with the arm at zero, as the empty gripper moves in steps.

    Only a simulation tells how tendons, springs and closed linkages move the `others`. The gripper
    opens without weight, and then closes under gravity from every side, which shows any slack.
    """
    model, gripper = copy.copy(arm.model), copy.deepcopy(gripper)
    elsewhere = ~np.isin(model.geom_bodyid, _subtree(model, model.jnt_bodyid[arm.joints[-1]]))
    model.geom_contype[elsewhere] = model.geom_conaffinity[elsewhere] = 0
    gravities = np.vstack([0 * DOWNS, np.linalg.norm(model.opt.gravity) * DOWNS])
    model.dof_armature[arm.dofs] = 1e6  # holds the arm still
    data = mujoco.MjData(model)
    data.qpos, data.ctrl = start.qpos, start.ctrl
    data.ctrl[arm.actuators] = 0
    mujoco.mj_forward(model, data)
    samples = []
    for index, wanted in enumerate([*OPENINGS, *OPENINGS[::-1]] if gripper else [0.0]):
        model.opt.gravity = gravities[index]
        if gripper:
            gripper.request(wanted)
        seconds = SETTLE_TIME * (1 if index else 5) if others else 0
        for _ in range(round(seconds / model.opt.timestep)):
            if gripper:
                gripper.actuate(data)
            mujoco.mj_step(model, data)
        seen = mujoco.MjData(model)
        seen.qpos = data.qpos
        seen.qpos[arm.slots] = 0
        mujoco.mj_kinematics(model, seen)
        samples.append((gripper.opening(data) if gripper else 0.0, seen))
    return samples


def _frames(
    arm: Mjcf, kinematics: Kinematics, bodies: list[int], samples: list[tuple[float, Any]]
) -> tuple[list[Frame], dict[int, int]]:
    """The arm's frames and then the fingers', and the one that carries each body."""
    model, count = arm.model, len(arm.joints)
    frames, frame_of = arm_frames(kinematics), dict[int, int]()
    (first_opening, closed), (last_opening, opened) = samples[0], samples[: len(OPENINGS)][-1]
    for body in bodies:
        frame = frame_of.get(model.body_parentid[body], BASE_FRAME)
        for joint in np.flatnonzero(model.jnt_bodyid == body).tolist():
            travel = (opened.qpos - closed.qpos)[model.jnt_qposadr[joint]]
            slides = bool(model.jnt_type[joint] == int(JOINT.mjJNT_SLIDE))
            turns = model.jnt_type[joint] == int(JOINT.mjJNT_HINGE)
            if joint in arm.joints:
                frame = arm.joints.index(joint)
            elif (slides or turns) and abs(travel) > MIN_TRAVEL and last_opening > first_opening:
                positions = np.append(np.zeros(count), first_opening)
                above = chain_pose(frames, ancestry(frames, frame), positions)
                origin = poses.compose(poses.invert(above), poses.as_pose(closed.xanchor[joint]))
                scale = travel / (last_opening - first_opening)
                axis = closed.xaxis[joint].copy()
                frames.append(
                    Frame(frame, origin, axis, slides, count, scale, -scale * first_opening)
                )
                frame = len(frames) - 1
        frame_of[body] = frame
    return frames, frame_of


def _pose(data: Any, body: int) -> Array:
    return np.concatenate([data.xpos[body], data.xquat[body]])


def _shape(model: Any, geom: int) -> Shape:
    pose = np.concatenate([model.geom_pos[geom], model.geom_quat[geom]])
    size = model.geom_size[geom]  # radii and half lengths
    match GEOM(model.geom_type[geom]):
        case GEOM.mjGEOM_SPHERE:
            return Spheres(pose, np.array([[0, 0, 0, size[0]]]))
        case GEOM.mjGEOM_CAPSULE:
            return Spheres(pose, cover_capsule(size[0], 2 * size[1]))
        case GEOM.mjGEOM_CYLINDER:
            return Spheres(pose, cover_cylinder(size[0], 2 * size[1]))
        case GEOM.mjGEOM_BOX:
            return Spheres(pose, cover_box(2 * size))
        case GEOM.mjGEOM_ELLIPSOID:
            return Hull(pose, size * _round_unit_sphere())
    mesh = model.geom_dataid[geom]
    start, count = model.mesh_vertadr[mesh], model.mesh_vertnum[mesh]
    return Hull(pose, model.mesh_vert[start : start + count].astype(float))


def _round_unit_sphere(rings: int = 32) -> Array:
    """Points whose hull contains the unit sphere."""
    down, around = np.meshgrid(
        np.linspace(0, np.pi, rings + 1), np.arange(2 * rings) * np.pi / rings
    )
    points = np.stack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])
    return np.asarray(points.reshape(3, -1).T / np.cos(np.pi / rings / 2) ** 2)
