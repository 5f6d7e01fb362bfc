"""Cameras, their calibration, and finding things in their pictures. Needs the extra `camera`.

Its names load when they are first used, so that the service can read `messages` without OpenCV.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tutee.errors import TuteeError

if TYPE_CHECKING:
    from tutee.vision.camera import Camera
    from tutee.vision.finder import Finder, Found

__all__ = ["Camera", "Finder", "Found"]
_MODULES = {"Camera": "camera", "Finder": "finder", "Found": "finder"}


def check_extra() -> None:
    if not all(map(find_spec, ("cv2", "huggingface_hub", "onnx", "onnxruntime"))):
        raise TuteeError(
            "no_camera",
            "The camera needs an extra. Run `pip install 'tutee[camera]'`, and then "
            "`tutee camera install`.",
        )


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    check_extra()
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
