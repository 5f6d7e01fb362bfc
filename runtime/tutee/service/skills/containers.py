"""Keeps a skill from putting its load where something already lies in a container."""

from dataclasses import replace

import numpy as np

from tutee.arrays import Array
from tutee.motion.tool_path import ToolPath
from tutee.planning.free_place import is_inside, shift_to_free_place
from tutee.service.skills.invocation import SkillInvocation
from tutee.world import Scene, poses
from tutee.world.body import CLOSED_BELOW, Body, closed_below

HAND = 0.15  # metres from the tool, within which the arm's spheres are taken to move with it


def with_room(
    invocation: SkillInvocation, places: dict[str, Array], scene: Scene, body: Body, joints: Array
) -> SkillInvocation:
    """For a skill that lets one thing go in a hollow target. The arm is at `joints` now."""
    skill, planner, targets = invocation.version.skill, invocation.planner, invocation.targets
    hollow = [n for n in targets if n in scene.objects and scene.objects[n].hollow]
    is_filled = any(
        is_inside(box, scene.objects[name])
        for name in hollow
        for other, box in scene.objects.items()
        if other not in targets
    )
    if not is_filled or invocation.request.shift or skill.contacts:
        return invocation
    program = invocation.step(invocation.aim(places)).program
    path = ToolPath.of(program, skill.names, planner.kinematics)
    tools = np.column_stack([path.places, path.turns])
    is_closed = path.gripper < closed_below(path.gripper)
    rows = np.flatnonzero(np.diff(is_closed, prepend=False))
    if len(rows) != 2:
        return invocation

    now, (grasp, release) = planner.kinematics.forward(joints), tools[rows]
    boxes = planner.collisions.carrying.released(scene, joints).objects
    if is_closed[0] and scene.carried:
        grasp, name = now, scene.carried.name
    else:
        sized = filter(boxes.__contains__, targets)
        name = min(sized, key=lambda n: poses.distance(boxes[n].pose, grasp)[0])
    load = boxes[name].at(
        poses.compose(release, poses.compose(poses.invert(grasp), boxes[name].pose))
    )
    if not (
        container := next((n for n in hollow if n != name and is_inside(load, boxes[n])), None)
    ):
        return invocation
    placed = (body.placed_spheres([*joints, opening]).values() for opening in (CLOSED_BELOW, 1))
    hand = np.vstack([spheres for parts in placed for spheres in parts])
    hand = hand[np.linalg.norm(hand[:, :3] - now[:3], axis=1) < HAND]
    hand[:, :3] = poses.transform(poses.compose(release, poses.invert(now)), hand[:, :3])
    others = (box for other, box in boxes.items() if other != name and other not in targets)
    shift = shift_to_free_place(load, hand, boxes[container], others)
    return replace(invocation, room=(container, shift)) if shift.any() else invocation
