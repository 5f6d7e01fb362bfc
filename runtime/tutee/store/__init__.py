"""Everything that was taught, in one SQLite file. It holds bytes, and knows nothing of robots."""

from tutee.store.database import Store
from tutee.store.records import Blob, Blobs, Change, ChangeKind, Edit, Label

__all__ = ["Blob", "Blobs", "Change", "ChangeKind", "Edit", "Label", "Store"]
