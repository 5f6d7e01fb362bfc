"""Reads an arm's `Body` from its URDF, and from its SRDF if it has one."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import poses, urdf
from tutee.world.body import BASE_FRAME, Body, Frame, Part
from tutee.world.shapes import primitives
from tutee.world.shapes.assembly import assemble
from tutee.world.shapes.geometry import (
    LARGEST_LINK,
    MAX_PRIMITIVE_SPHERES,
    MeshFile,
    Shape,
    Spheres,
    cover_link,
    moved,
)
from tutee.world.shapes.mesh_files import find_mesh

FilePath = str | os.PathLike[str]


class Drive(NamedTuple):
    """A joint is at `offset + scale * positions[column]`. With no column, it stays at `offset`."""

    column: int | None
    scale: float = 1.0
    offset: float = 0.0


class Placement(NamedTuple):
    frame: int
    pose: Array  # of a link, in that frame


def read_body(urdf_path: FilePath, joints: Sequence[str], srdf: FilePath | None = None) -> Body:
    """The arm in the frame of the root link. Other joints stay at 0, or their nearest limit."""
    model = UrdfModel(read_xml(urdf_path, "URDF"), Path(urdf_path).parent)
    if not model.has_shapes:
        raise InputError(f"No link of {urdf_path} has a shape. Give them <collision> elements.")
    drives, may_touch = model.columns(joints), read_srdf(srdf, model.links) if srdf else ()
    lower, upper = np.transpose([urdf.read_range(model.joints[name]) for name in joints])
    return assemble(*model.cover(drives), lower, upper, "urdf", may_touch)


def read_srdf(path: FilePath, links: Collection[str]) -> set[frozenset[str]]:
    """The pairs of links whose collisions are disabled."""
    robot = read_xml(path, "SRDF")

    def pairs(tag: str) -> set[frozenset[str]]:
        return {frozenset((e.get("link1", ""), e.get("link2", ""))) for e in robot.iter(tag)}

    loose = [each.get("link", "") for each in robot.iter("disable_default_collisions")]
    by_default = {frozenset((link, other)) for link in loose for other in links}
    return (by_default - pairs("enable_collisions")) | pairs("disable_collisions")


def read_xml(path: FilePath, kind: str) -> Element:
    try:
        return ElementTree.fromstring(Path(path).read_bytes().lstrip())
    except OSError as error:
        raise InputError(f"The {kind} {path} cannot be read: {error.strerror}.") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"The {kind} {path} is not XML ({error}).") from None


class UrdfModel:
    """A parsed URDF. `folder` is where its relative paths start."""

    def __init__(self, robot: Element, folder: Path) -> None:
        self.folder = folder
        self.above = urdf.joints_above(robot)
        self.joints = {joint.get("name", ""): joint for joint in self.above.values()}
        self.links = {link.get("name", ""): link for link in robot.findall("link")}
        # Visuals serve only if nothing collides: a link may be left without collisions on purpose.
        self.tag = "visual" if robot.find("link/collision/geometry/*") is None else "collision"
        self.has_shapes = robot.find(f"link/{self.tag}/geometry/*") is not None

    def columns(self, joints: Sequence[str]) -> dict[str, Drive]:
        """Drives that take each of these joints from a column of its own, in their order."""
        moving = [name for name, joint in self.joints.items() if joint.get("type") in urdf.MOVING]
        if isinstance(joints, str) or not set(joints) <= set(moving) or not len(joints):
            raise InputError(f"The URDF's moving joints are {moving}. List those, not {joints!r}.")
        if len(set(joints)) < len(joints):
            raise InputError(f"A joint is listed twice in {list(joints)}. List each once.")
        return {name: Drive(column) for column, name in enumerate(joints)}

    def cover(self, drives: Mapping[str, Drive]) -> tuple[list[Frame], list[Part]]:
        frames, placements = self.place_links(drives)
        # Every mesh is found before any is covered, so that a missing one is reported at once.
        shapes = {name: list(self._shapes(name)) for name in placements}
        return frames, [
            Part(name, frame, moved(pose, cover_link(name, shapes[name])))
            for name, (frame, pose) in placements.items()
            if shapes[name]
        ]

    def place_links(self, drives: Mapping[str, Drive]) -> tuple[list[Frame], dict[str, Placement]]:
        """A frame for each driven joint, and where each link lies, from the root outwards."""
        below = defaultdict(list)
        for child, joint in self.above.items():
            below[urdf.link_name(joint, "parent")].append(child)
        roots = [link for link in below if link not in self.above]
        if len(roots) != 1:
            found = f"the roots {', '.join(roots)}" if roots else "no root link"
            raise InputError(f"The URDF has {found}. Its joints have to form one tree.")
        frames: list[Frame] = []
        placements = {roots[0]: Placement(BASE_FRAME, np.array(poses.IDENTITY))}
        pending = below[roots[0]][::-1]
        while pending:
            link = pending.pop()
            pending += below[link][::-1]
            joint = self.above[link]
            frame, pose = placements[urdf.link_name(joint, "parent")]
            pose = poses.compose(pose, urdf.read_origin(joint))
            column, scale, offset = self._drive(joint, drives)
            if column is not None:
                axis, slides = urdf.read_axis(joint), joint.get("type") == "prismatic"
                frames.append(Frame(frame, pose, axis, slides, column, scale, offset))
                frame, pose = len(frames) - 1, np.array(poses.IDENTITY)
            elif offset:
                slides = joint.get("type") == "prismatic"
                pose = poses.compose(
                    pose, poses.joint_motion(urdf.read_axis(joint), slides, offset)
                )
            placements[link] = Placement(frame, pose)
        if lost := [link for link in self.above if link not in placements]:
            raise InputError(f"The URDF's joints form a loop at {lost[0]}. It has to be a tree.")
        return frames, placements

    def leader(self, name: str, driven: Collection[str] = ()) -> tuple[str, float, float]:
        """The joint that this one mimics in the end, and with which scale and offset."""
        scale, offset = 1.0, 0.0
        for _ in range(len(self.joints) + 1):
            joint = self.joints.get(name, Element("joint"))
            mimic = joint.find("mimic")
            if name in driven or mimic is None or mimic.get("joint") not in self.joints:
                return name, scale, offset
            offset += scale * urdf.read_numbers(joint, "mimic", "offset", [0])[0]
            scale *= urdf.read_numbers(joint, "mimic", "multiplier", [1])[0]
            name = mimic.attrib["joint"]
        raise InputError(f"The URDF's joint {name} mimics itself. Remove a <mimic>.")

    def _drive(self, joint: Element, drives: Mapping[str, Drive]) -> Drive:
        if joint.get("type") not in urdf.MOVING:
            return Drive(None)
        name, scale, offset = self.leader(joint.get("name", ""), drives)
        at_rest = Drive(None, offset=np.clip(0, *urdf.read_range(self.joints[name])))
        leader = drives.get(name, at_rest)
        return Drive(leader.column, scale * leader.scale, scale * leader.offset + offset)

    def _shapes(self, link: str) -> Iterator[Shape]:
        for element in self.links[link].findall(self.tag) if link in self.links else ():
            element.set("name", f"of {link}")  # for messages
            for geometry in element.findall("geometry/*"):
                pose = urdf.read_origin(element)
                if geometry.tag == "mesh":
                    scale = _numbers(geometry, "scale", link, (1, 3), "1") * np.ones(3)
                    yield MeshFile(
                        pose, find_mesh(geometry.get("filename", ""), self.folder), scale
                    )
                else:
                    yield Spheres(pose, _cover_primitive(geometry, link))


def _cover_primitive(geometry: Element, link: str) -> Array:
    def lengths(attribute: str, count: int = 1) -> Array:
        values = _numbers(geometry, attribute, link, (count,))
        if not 0 <= values.min() <= values.max() <= LARGEST_LINK:
            raise InputError(
                f"The {geometry.tag} of {link} has {attribute}={geometry.get(attribute)!r}. "
                f"Give metres, from 0 to {LARGEST_LINK:g}."
            )
        return values

    match geometry.tag:
        case "box":
            return primitives.cover_box(lengths("size", 3), max_spheres=MAX_PRIMITIVE_SPHERES)
        case "sphere":
            return np.array([[0, 0, 0, *lengths("radius")]])
        case "cylinder" | "capsule" as kind:
            cover = primitives.cover_cylinder if kind == "cylinder" else primitives.cover_capsule
            return cover(
                lengths("radius")[0], lengths("length")[0], max_spheres=MAX_PRIMITIVE_SPHERES
            )
    raise InputError(
        f"{link} has a <{geometry.tag}>. Use a mesh, box, cylinder, capsule or sphere instead."
    )


def _numbers(
    geometry: Element, attribute: str, link: str, counts: tuple[int, ...], default: str = ""
) -> Array:
    text = geometry.get(attribute) or default
    what = f"<{geometry.tag} {attribute}={text!r}> of the URDF's link {link}"
    numbers = poses.finite(text.split(), what)
    if len(numbers) not in counts:
        raise InputError(f"{what} has {len(numbers)} numbers; it needs {counts[-1]}.")
    return numbers
