"""Cameras, their calibration, and finding things in their pictures. Needs the extra `camera`.

Its names load when they are first used, so that the service can read `messages` without OpenCV.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tutee.errors import TuteeError
from tutee.hub import Extra

if TYPE_CHECKING:
    from tutee.vision.camera import Camera
    from tutee.vision.finder import Finder, Found

__all__ = ["Camera", "Finder", "Found"]
_MODULES = {"Camera": "camera", "Finder": "finder", "Found": "finder"}
EXTRA = Extra(
    "camera", ("cv2", "huggingface_hub", "onnx", "onnxruntime"), "tutee camera install", "camera"
)


def check_extra() -> None:
    if not EXTRA.is_installed():
        raise TuteeError("no_camera", f"The camera needs an extra. {EXTRA.advice}")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    check_extra()
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
