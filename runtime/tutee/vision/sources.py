"""Where frames come from: a USB camera, a video file or a MuJoCo camera."""

import os
import threading
import time
from pathlib import Path
from typing import Protocol

import cv2

from tutee.errors import TuteeError
from tutee.vision.frames import Frame
from tutee.vision.messages import CameraProcessSettings

FIRST_FRAME = 5.0  # seconds that a camera may take to start
LOST_AFTER = 1.0  # seconds without a frame


class FrameSource(Protocol):
    def read(self) -> Frame:
        """The latest frame. Raises TuteeError if there are no more."""

    def close(self) -> None: ...


def open_source(settings: CameraProcessSettings, simulation: "SimulationState") -> FrameSource:
    camera = settings.camera
    if camera.simulated is not None:
        return MujocoCamera(settings, camera.simulated, simulation)
    path = Path(
        f"/dev/video{camera.source}" if isinstance(camera.source, int) else str(camera.source)
    )
    if path.is_char_device():
        return UsbCamera(path, camera.size)
    if path.is_file():
        return VideoFile(path)
    raise _lost(f"There is no camera or video at {path}. Plug it in, or mend [camera] source.")


class UsbCamera:
    """Owns the device, and a thread that keeps emptying its queue so that no frame is old."""

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        self._path, self._device = path, cv2.VideoCapture(str(path), cv2.CAP_V4L2)
        if not self._device.isOpened():
            cause = (
                "Another program may have it"
                if os.access(path, os.R_OK)
                else "Join the group `video`"
            )
            raise _lost(f"{path} cannot be opened. {cause}.")
        self._device.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._device.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        self._device.set(cv2.CAP_PROP_AUTOFOCUS, 0)  # focusing changes the focal length
        self._latest: Frame | None = None
        self._is_wanted, self._has_come = threading.Event(), threading.Event()
        self._is_open = True
        threading.Thread(target=self._grab, daemon=True).start()

    def read(self) -> Frame:
        self._has_come.clear()
        self._is_wanted.set()
        if not (self._has_come.wait(LOST_AFTER if self._latest else FIRST_FRAME) and self._latest):
            raise _lost(f"{self._path} gives no frames. Check its cable.")
        return self._latest

    def close(self) -> None:
        self._is_open = False

    def _grab(self) -> None:
        while self._is_open and self._device.grab():
            at = time.monotonic()
            if self._is_wanted.is_set() and (image := self._device.retrieve()[1]) is not None:
                self._latest = Frame(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), None, at)
                self._is_wanted.clear()
                self._has_come.set()
        self._device.release()


class VideoFile:
    """Plays at its own pace. The camera process opens it again when it ends."""

    def __init__(self, path: Path) -> None:
        self._path, self._video = path, cv2.VideoCapture(str(path))
        if not self._video.isOpened():
            raise _lost(f"{path} is no video that OpenCV reads. Save it as MP4 or AVI.")
        self._began, self._grabbed = time.monotonic(), 0

    def read(self) -> Frame:
        now = time.monotonic()
        due = (now - self._began) * self._video.get(cv2.CAP_PROP_FPS)
        while self._grabbed <= due:
            if not self._video.grab():
                raise _lost(f"{self._path} has ended. It begins again in a moment.")
            self._grabbed += 1
        return Frame(cv2.cvtColor(self._video.retrieve()[1], cv2.COLOR_BGR2RGB), None, now)

    def close(self) -> None:
        self._video.release()


class SimulationState:
    """The latest that the service has sent."""

    data, at = b"", 0.0


class MujocoCamera:
    """Owns a copy of the robot's model, which it poses as the simulation is, and a renderer."""

    def __init__(self, settings: CameraProcessSettings, name: str, state: SimulationState) -> None:
        if not settings.mjcf:
            raise _lost('A MuJoCo camera needs [robot] driver = "mujoco". Mend [camera] source.')
        if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            os.environ.setdefault("MUJOCO_GL", "osmesa")
        self._name, self._state, self._has_depth = name, state, settings.camera.depth
        width, height = settings.camera.size
        try:
            import mujoco

            self._model = model = mujoco.MjModel.from_xml_path(settings.mjcf)
            model.vis.global_.offwidth, model.vis.global_.offheight = width, height
            self._data, self._renderer = mujoco.MjData(model), mujoco.Renderer(model, height, width)
        except Exception as error:  # each OpenGL back end fails in its own way
            raise _lost(f"MuJoCo cannot render ({error}). Install libosmesa6.") from None
        if name not in (names := [model.camera(index).name for index in range(model.ncam)]):
            raise _lost(f"The model has no camera {name!r}. It has: {', '.join(names) or 'none'}.")

    def read(self) -> Frame:
        from tutee.robots.mujoco_scene import set_appearance

        state, renderer, depth = self._state, self._renderer, None
        if not state.data:
            raise _lost("The simulation is not running. See `tutee status`.")
        at = state.at
        set_appearance(self._model, self._data, state.data)
        renderer.update_scene(self._data, self._name)
        if self._has_depth:
            renderer.enable_depth_rendering()
            depth = renderer.render()
            renderer.disable_depth_rendering()
        return Frame(renderer.render(), depth, at)

    def close(self) -> None:
        self._renderer.close()


def _lost(message: str) -> TuteeError:
    return TuteeError("camera_lost", message)
