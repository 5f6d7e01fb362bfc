"""Pictures, and their files."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tutee.errors import InputError

Pixels = NDArray[Any]

MAX_SIDE = 4096  # pixels; the camera process also has OpenCV refuse more than its square
MIN_SIDE = 64
JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG"
QUALITY = 95


class Frame(NamedTuple):
    image: Pixels  # RGB, uint8
    depth: Pixels | None  # metres; 0 where it is unknown
    at: float  # on the monotonic clock

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]


def decode_frame(image: bytes, depth: bytes | None, at: float) -> Frame:
    pixels = cv2.cvtColor(_decode(image, cv2.IMREAD_COLOR, "The image"), cv2.COLOR_BGR2RGB)
    if min(pixels.shape[:2]) < MIN_SIDE:
        raise InputError(f"The image is under {MIN_SIDE} pixels a side.", "bad_image")
    return Frame(pixels, None if depth is None else _decode_depth(depth, pixels.shape[:2]), at)


def encode_image(image: Pixels) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()


def encode_depth(depth: Pixels) -> bytes:
    millimetres = np.round(depth * 1000)
    millimetres[millimetres >= 2**16] = 0  # too far to store, so unknown
    return cv2.imencode(".png", millimetres.astype(np.uint16))[1].tobytes()


def _decode_depth(data: bytes, shape: tuple[int, ...]) -> Pixels:
    if data.startswith(PNG):
        millimetres = _decode(data, cv2.IMREAD_UNCHANGED, "The depth")
        if millimetres.dtype == np.uint16 and millimetres.shape == shape:
            return millimetres / np.float32(1000)
    elif len(data) == 4 * shape[0] * shape[1]:
        metres = np.frombuffer(data, "<f4").reshape(shape)
        return np.where(np.isfinite(metres) & (metres > 0), metres, 0)
    raise InputError(
        f"The depth must be {shape[1]} × {shape[0]}, like the image: a 16-bit grey PNG in "
        "millimetres, or the bytes of float32 metres.",
        "bad_image",
    )


def _decode(data: bytes, flags: int, what: str) -> Pixels:
    if not data.startswith((JPEG, PNG)):
        raise InputError(f"{what} is neither JPEG nor PNG. Send one of those.", "bad_image")
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:  # its header names too many pixels
        raise _too_large(what) from None
    if pixels is None:
        raise InputError(f"{what} is broken, or cut short. Send the whole file.", "bad_image")
    if max(pixels.shape[:2]) > MAX_SIDE:
        raise _too_large(what)
    return pixels


def _too_large(what: str) -> InputError:
    return InputError(f"{what} is over {MAX_SIDE} pixels a side. Shrink it.", "too_large")
