"""Tells the scene which object the gripper holds."""

from tutee.planning.collision import ArmCollisions
from tutee.service.arm.control import Control
from tutee.service.arm.gripper import Grasp, Gripper
from tutee.service.arm.surroundings import ObjectSeen, Surroundings
from tutee.service.core.events import Events


def follow_grasps(
    control: Control,
    gripper: Gripper,
    collisions: ArmCollisions,
    surroundings: Surroundings,
    events: Events,
) -> None:
    def update(is_closed: bool) -> None:
        joints, scene = control.latest.measured, surroundings.scene
        if scene.carried or (is_closed and scene.objects):
            scene = collisions.carrying.released(scene, joints)
            if is_closed:
                scene = collisions.carrying.grasped(collisions.model(scene), joints)
            surroundings.set_objects(scene.objects, scene.carried)

    def on_sighting(seen: ObjectSeen) -> None:
        """An object may get its size only after it has been picked up."""
        scene = surroundings.scene
        if gripper.stage == "grasped" and not scene.carried and seen.name in scene.objects:
            update(is_closed=True)

    events.subscribe(Grasp, lambda grasp: update(grasp.stage in ("closed", "grasped")))
    events.subscribe(ObjectSeen, on_sighting)
