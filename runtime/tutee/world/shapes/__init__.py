"""Where an arm's shape comes from: URDFs, meshes and primitives, all covered with spheres."""

from tutee.world.shapes.primitives import cover_box, cover_capsule, cover_cylinder
from tutee.world.shapes.urdf_body import read_body

__all__ = ["cover_box", "cover_capsule", "cover_cylinder", "read_body"]
