"""A small U-Net that says which pixels are things, and which belong together.

It reads the picture, its difference from the empty table, heights from a depth camera, and DINOv2's
features. Any but the first may be missing. `tests/support/camera_training.py` trained it.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from tutee.vision import model
from tutee.vision.frames import Pixels
from tutee.vision.model import Floats
from tutee.vision.onnx_graph import OnnxGraph

WEIGHTS = Path(__file__).with_name("pixel_network.f16")
STRIDE = 16  # pixels to one of DINOv2's patches
# Rows and columns, in cells of 2 × 2 pixels, to the cells that each cell is compared with.
OFFSETS = ((0, 2), (2, 0), (0, 5), (5, 0), (4, 4), (4, -4), (0, 12), (12, 0), (9, 9), (9, -9))
CHANNELS, FEATURES = 11, len(model.TAPS) * model.WIDTH
PICTURE, CHANGE, HEIGHTS, SLOPE = slice(0, 3), slice(3, 7), slice(7, 10), 10  # of the channels
HEIGHT_UNIT = 32  # pixels
DARK = 12  # levels that are added before a logarithm, lest noise in the dark pass for contrast
LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + DARK)
REPEATING = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}

Tensor = TypeVar("Tensor")


class Maps(NamedTuple):
    """All but `height` are log odds, and all but `thing` have one value to a cell."""

    thing: Floats
    contact: Floats  # two things meet here
    hollow: Floats
    height: Floats  # a guess, in pixels
    together: Floats  # for each of the OFFSETS


def channels(image: Pixels, change: Floats | None, heights: Floats | None, slope: Floats) -> Floats:
    """`change` is the logarithm of the picture over the empty table's, and `heights` are in metres;
    both are NaN where unknown. `slope` is the sine of each ray's angle below the horizon."""
    stack = np.zeros((CHANNELS, *image.shape[:2]), np.float32)
    levels = cv2.LUT(image, LOGARITHMS)
    stack[PICTURE] = np.moveaxis(levels, 2, 0)
    stack[PICTURE] -= levels[::8, ::8].mean()
    if change is not None:
        known = np.isfinite(change[..., 0])
        stack[CHANGE][:3] = np.tanh(2 * np.moveaxis(cv2.patchNaNs(change.copy(), 0), 2, 0))
        stack[CHANGE][3] = known
    if heights is not None:
        known, filled = np.isfinite(heights), cv2.patchNaNs(heights.copy(), 0)
        stack[HEIGHTS] = np.tanh(filled / 0.015), (filled / 0.08).clip(-1, 3), known
    stack[SLOPE] = 2 * slope - 1.5
    return stack


def features_of(network: model.Network, image: Pixels) -> Floats:
    size = [side // STRIDE * model.PATCH for side in image.shape[1::-1]]
    patches = network.describe(cv2.resize(image, size, interpolation=cv2.INTER_AREA))[1]
    return np.asarray(np.moveaxis(patches.reshape(*patches.shape[:2], FEATURES) / 2, 2, 0))


def predict(stack: Floats, features: Floats | None) -> Maps:
    rows, columns = stack.shape[1:]
    if features is None:
        features = np.zeros((FEATURES, rows // STRIDE, columns // STRIDE), np.float32)
    out = _session().run(None, {"channels": stack[None], "features": features[None]})[0][0]
    thing = out[:4].reshape(2, 2, *out.shape[1:]).transpose(2, 0, 3, 1).reshape(rows, columns)
    return Maps(cv2.GaussianBlur(thing, (3, 3), 0), out[4], out[5], out[6] * HEIGHT_UNIT, out[7:])


def layers(
    x: Tensor,
    features: Tensor,
    conv: Callable[..., Tensor],
    add: Callable[[Tensor, Tensor], Tensor],
    doubled: Callable[[Tensor], Tensor],
) -> Tensor:
    """The network, for training and for use. `conv(x, inputs, outputs, side, stride, is_last)` ends
    in a ReLU unless it is the last. `doubled` repeats each row and column."""

    def residual(x: Tensor, width: int) -> Tensor:
        return add(x, conv(x, width, width, 3))

    def joined(fine: Tensor, width: int, coarse: Tensor, inputs: int) -> Tensor:
        return add(fine, doubled(conv(coarse, inputs, width, 1)))

    half = conv(conv(x, CHANNELS, 16, 4, 2), 16, 16, 3)
    quarter = residual(conv(half, 16, 32, 4, 2), 32)
    eighth = residual(conv(quarter, 32, 48, 4, 2), 48)
    patches = add(conv(eighth, 48, 80, 2, 2), conv(features, FEATURES, 80, 1))
    patches = residual(residual(patches, 80), 80)
    eighth = residual(residual(joined(eighth, 48, patches, 80), 48), 48)
    quarter = residual(joined(quarter, 32, eighth, 48), 32)
    half = conv(joined(half, 16, quarter, 32), 16, 32, 3)
    outputs = 7 + len(OFFSETS)
    coarse = conv(eighth, 48, outputs, 1, 1, True)
    coarse = add(doubled(coarse), conv(quarter, 32, outputs, 1, 1, True))
    return add(doubled(coarse), conv(half, 32, outputs, 1, 1, True))


@cache
def _session() -> Any:
    graph, numbers = OnnxGraph(), np.fromfile(WEIGHTS, "<f2")

    def conv(
        x: str, inputs: int, outputs: int, side: int, stride: int = 1, is_last: bool = False
    ) -> str:
        nonlocal numbers
        kernel, bias, numbers = np.split(numbers, np.cumsum([outputs * inputs * side**2, outputs]))
        kernel, pads = kernel.reshape(outputs, inputs, side, side), [(side - stride) // 2] * 4
        x = graph.node("Conv", x, kernel, bias, strides=[stride] * 2, pads=pads)
        return x if is_last else graph.node("Relu", x)

    output = layers(
        "channels",
        "features",
        conv,
        lambda one, other: graph.node("Add", one, other),
        lambda x: graph.node("Resize", x, "", np.array([1, 1, 2, 2]), **REPEATING),
    )
    return graph.start(["channels", "features"], [output])
