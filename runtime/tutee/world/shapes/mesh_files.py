"""Finds and reads mesh files. The libraries that parse them are loaded only when they must be."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError

MAX_BYTES = 500e6
STL_HEADER, STL_FACE = 84, 50  # bytes
COLLADA_LOOKS = re.compile(r"(material|effect|image|light|camera|animation)s?$")


def find_mesh(name: str, folder: Path) -> Path:
    """The file that a URDF in `folder` means by a path, a file:// or a package:// address."""
    address = re.sub(r"^(file://)?\$\(find (\S+)\)", r"package://\2", name.strip())
    scheme, _, rest = address.replace("\\", "/").rpartition("://")
    for spelling in (rest, unquote(rest)):
        in_package = scheme in ("package", "model")
        for path in _package_paths(spelling, folder) if in_package else [folder / spelling]:
            if os.path.isfile(path):  # noqa: PTH113 (Path's raises for a folder that is closed)
                return path
    where = (
        "Source the ROS workspace that has it, or name its folder in ROS_PACKAGE_PATH."
        if scheme == "package"
        else f"A relative path starts at {folder}."
    )
    raise InputError(f"The URDF's mesh {name} is missing. {where}", "missing_mesh")


def _package_paths(address: str, folder: Path) -> Iterator[Path]:
    """Where PACKAGE/PATH may be: round the URDF, where ROS looks, or in a renamed package."""
    package, _, inner = address.lstrip("/").partition("/")
    above = [folder.absolute(), *folder.absolute().parents, *folder.resolve().parents]
    yield from (parent / inner for parent in above if parent.name == package)
    for prefix in _folders("AMENT_PREFIX_PATH"):
        yield prefix / "share" / package / inner
    for root in _folders("ROS_PACKAGE_PATH"):
        yield root / inner if root.name == package else root / package / inner
        yield from (found / package / inner for found in root.glob("*/"))
    yield from (parent / package / inner for parent in above)
    yield from (parent / inner for parent in above[:3])


def _folders(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"The mesh {path} is over {MAX_BYTES / 1e6:.0f} MB. Simplify it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"The mesh {path} cannot be read: {error.strerror}.") from None


def read_triangles(path: Path) -> Array:
    """The corners (triangles, 3, 3) of an STL, OBJ, DAE, PLY or glTF file."""
    data, kind = read_bytes(path), path.suffix.lower().lstrip(".")
    try:
        corners = _read_collada(data) if kind == "dae" else _read_other(data, kind, path.parent)
    except Exception as error:  # the parsers raise all kinds
        raise InputError(
            f"The mesh {path} cannot be read ({type(error).__name__}: {error}). "
            "Export it again, as STL, OBJ or DAE."
        ) from None
    if not len(corners) or not np.isfinite(corners).all():
        problem = "holds NaN or infinity" if len(corners) else "is cut short, or has no triangles"
        raise InputError(f"The mesh {path} {problem}. Export it again, as STL, OBJ or DAE.")
    return corners


def _read_other(data: bytes, kind: str, folder: Path) -> Array:
    import trimesh

    if kind == "obj":  # trimesh would skip a line that is indented, or has tabs
        lines = data.decode("utf-8-sig", "replace").splitlines()
        data = "\n".join(" ".join(line.split()) for line in lines).encode()
    elif kind == "stl":  # some programs pad a binary file. In a text one, the count is huge
        data = data[: STL_HEADER + STL_FACE * int.from_bytes(data[80:STL_HEADER], "little")]
    beside = trimesh.resolvers.FilePathResolver(str(folder))
    mesh = trimesh.load_mesh(
        io.BytesIO(data), kind, resolver=beside, process=False, skip_materials=True
    )
    return np.array(mesh.vertices, float)[mesh.faces]


def _read_collada(data: bytes) -> Array:
    """As ROS reads it: in the file's unit, whichever axis it calls up."""
    import collada  # trimesh would skip polygons, and whatever is broken

    root = ElementTree.fromstring(data)
    for parent in list(root.iter()):  # so that a fault in the looks is none in the shape
        parent[:] = [child for child in parent if not COLLADA_LOOKS.search(child.tag)]
    document = collada.Collada(io.BytesIO(ElementTree.tostring(root)))
    corners = [np.empty((0, 3, 3))]
    for geometry in document.scene.objects("geometry"):
        for primitive in geometry.primitives():
            faces = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            if isinstance(faces, collada.triangleset.BoundTriangleSet) and len(faces):
                corners.append(faces.vertex[faces.vertex_index])
    return np.vstack(corners) * float(document.assetInfo.unitmeter or 1)
