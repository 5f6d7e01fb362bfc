"""Features whose libraries are too large for the plain install."""

from importlib.util import find_spec

from tutee.errors import InputError

MODULES = {"hdf5": "h5py", "plots": "matplotlib", "sklearn": "sklearn", "training": "torch"}


def require(extra: str, purpose: str) -> None:
    """Raises unless the extra is installed. `purpose` begins the message."""
    if not find_spec(MODULES[extra]):
        raise InputError(
            f"{purpose} needs {MODULES[extra]}. Run `pip install 'tutee[{extra}]'`.",
            "missing_extra",
        )
