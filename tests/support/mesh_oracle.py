"""Collisions on an arm's own meshes, by pin and coal. It shares no code with tutee."""

import itertools
from pathlib import Path
from xml.etree import ElementTree

import coal
import numpy as np
import pinocchio as pin
import trimesh


class MeshOracle:
    """Owns the arm's model and the obstacles. Its methods are named after PlanningScene's.

    Joints that are not listed stay at 0 or their nearest limit. Links may touch if one listed
    joint connects them, or if the SRDF says so.
    """

    def __init__(self, urdf, joints, srdf=None):
        whole = pin.buildModelFromUrdf(str(urdf))
        folders = [str(folder) for folder in Path(urdf).parents]
        shapes = pin.buildGeomFromUrdf(whole, str(urdf), pin.COLLISION, package_dirs=folders)
        for shape in shapes.geometryObjects:
            if Path(shape.meshPath).suffix.lower() in (".obj", ".dae"):
                shape.geometry = _reload(shape.meshPath, shape.meshScale)
        links = [whole.frames[shape.parentFrame].name for shape in shapes.geometryObjects]
        for index, frame in enumerate(whole.frames):  # pin cannot lock a joint named like a link
            if frame.type == pin.BODY:
                frame.name = f"link {index}"
        locked = [i for i, name in enumerate(whole.names) if i and name not in joints]
        rest = pin.neutral(whole).clip(whole.lowerPositionLimit, whole.upperPositionLimit)
        self.model, self._arm = pin.buildReducedModel(whole, shapes, locked, rest)
        self._data = self.model.createData()
        listed = [self.model.joints[self.model.getJointId(name)] for name in joints]
        self._slots = np.array([joint.idx_q for joint in listed])
        self._endless = np.array([joint.nq == 2 for joint in listed])  # held as cosine and sine
        self.lower = np.where(self._endless, -np.pi, self.model.lowerPositionLimit[self._slots])
        self.upper = np.where(self._endless, np.pi, self.model.upperPositionLimit[self._slots])

        disabled = ElementTree.parse(srdf).iter("disable_collisions") if srdf else ()
        allowed = [{pair.get("link1"), pair.get("link2")} for pair in disabled]
        moved_by = [shape.parentJoint for shape in self._arm.geometryObjects]
        for i, j in itertools.combinations(range(len(links)), 2):
            above, below = sorted((moved_by[i], moved_by[j]))
            are_joined = above in (below, self.model.parents[below])
            if not are_joined and {links[i], links[j]} not in allowed:
                self._arm.addCollisionPair(pin.CollisionPair(i, j))
        self.links = links
        self.clear()

    def clear(self):
        self.shapes, self._checks = self._arm.copy(), {}

    def add_obstacle(self, name, centre, radius=None, size=None, length=None, rotation=None):
        if size is not None:
            shape = coal.Box(*size)
        else:
            shape = coal.Sphere(radius) if length is None else coal.Cylinder(radius, length)
        turn = pin.Quaternion(*(1, 0, 0, 0) if rotation is None else rotation).normalized()
        place = pin.SE3(turn.matrix(), np.array(centre, float))
        index = self.shapes.addGeometryObject(pin.GeometryObject(name, 0, place, shape))
        for link in range(len(self.links)):
            self.shapes.addCollisionPair(pin.CollisionPair(link, index))
        self._checks = {}

    def collides(self, positions, clearance=0.0):
        """For each row, whether any two things that must not touch are within the clearance."""
        check = self.checker(clearance)
        return np.array([check(q) for q in self.configurations(positions)], bool)

    def path_collides(self, waypoints, step=0.005):
        """Along the straight lines between them, checked each time a joint has moved `step`."""
        for start, end in itertools.pairwise(np.asarray(waypoints)):
            count = int(np.abs(end - start).max() / step) + 2
            if self.collides(np.linspace(start, end, count)).any():
                return True
        return False

    def checker(self, clearance=0.0):
        """A function of one of pin's configurations. Its broad phase triples the speed."""
        if clearance not in self._checks:
            checks = pin.GeometryData(self.shapes)
            for request in checks.collisionRequests:
                request.security_margin, request.enable_contact = clearance, False
                request.distance_upper_bound = clearance + 1e-6  # lets GJK stop early
            tree = pin.BroadPhaseManager_DynamicAABBTreeCollisionManager(
                self.model, self.shapes, checks
            )
            self._checks[clearance] = checks, tree
        model, data, (_, tree) = self.model, self._data, self._checks[clearance]
        return lambda q: pin.computeCollisions(model, data, tree, q, True)

    def configurations(self, positions):
        """In pin's order and form."""
        positions = np.atleast_2d(positions)
        q = np.zeros((len(positions), self.model.nq))
        q[:, self._slots] = np.where(self._endless, np.cos(positions), positions)
        q[:, self._slots[self._endless] + 1] = np.sin(positions[:, self._endless])
        return q

    def joint_places(self, positions):
        """Where each joint is (joints, 3), from the base outwards."""
        pin.forwardKinematics(self.model, self._data, self.configurations(positions)[0])
        return np.array([place.translation for place in self._data.oMi][1:])

    def triangles(self, positions):
        """The corners (triangles, 3, 3) of each link's meshes in the root's frame, by its name."""
        checks, found = pin.GeometryData(self.shapes), {}
        q = self.configurations(positions)[0]
        pin.updateGeometryPlacements(self.model, self._data, self.shapes, checks, q)
        for link, shape, place in zip(
            self.links, self.shapes.geometryObjects, checks.oMg, strict=False
        ):
            if isinstance(shape.geometry, coal.BVHModelBase):
                corners = _read(shape.meshPath, shape.meshScale).triangles
                corners = corners @ place.rotation.T + place.translation
                found[link] = np.vstack([found.get(link, corners[:0]), corners])
        return found


def _read(path, scale):
    scene = trimesh.load_scene(path, process=False)
    unit = trimesh.units.unit_conversion(scene.units or "meters", "meters")
    return scene.to_mesh().apply_scale(unit * scale)


def _reload(path, scale):
    """coal 3.0.3's own reader joins up the wrong vertices in a mesh with several materials."""
    mesh, model = _read(path, scale), coal.BVHModelOBBRSS()
    model.beginModel(len(mesh.faces), len(mesh.vertices))
    model.addVertices(np.array(mesh.vertices))
    model.addTriangles(np.array(mesh.faces))
    model.endModel()
    model.computeLocalAABB()
    return model
