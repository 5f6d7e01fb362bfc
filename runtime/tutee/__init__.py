"""Teach a robot by showing, telling and correcting."""

from typing import TYPE_CHECKING, Any

from tutee.errors import TuteeError

if TYPE_CHECKING:
    from tutee.client import Client

__all__ = ["Client", "TuteeError"]
__version__ = "0.2.0.dev0"


def __getattr__(name: str) -> Any:
    """Loads ZeroMQ only for those who use the client."""
    if name != "Client":
        raise AttributeError(f"module 'tutee' has no attribute {name!r}")
    from tutee.client import Client

    return Client
