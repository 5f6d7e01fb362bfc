"""DINOv2-small, which describes each patch of a picture. Its makers publish weights but no ONNX
graph, so one is built from them at each start, with 8-bit matrices."""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tutee.errors import TuteeError
from tutee.hub import Choice, HubModel
from tutee.vision import EXTRA
from tutee.vision.onnx_graph import OnnxGraph

DINO = HubModel(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    {"model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
    EXTRA,
)
PATCH, WIDTH, HEADS = 14, 384, 6
TAPS = (5, 11)  # the layers whose outputs are kept: the middle knows surfaces, and the last things
MEAN, DEVIATION = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])

Floats = NDArray[np.float32]


def install() -> None:
    """Fetches the model (88 MB) into Hugging Face's cache, unless it is there and whole."""
    DINO.download()


def is_installed() -> bool:
    return DINO.find(True) is not None


def load(choice: Choice) -> "Network":
    if not (folder := DINO.find(choice)):
        raise TuteeError("no_model", f"Finding things needs a model. {EXTRA.advice}")
    return _load(folder / "model.safetensors")


class Network:
    def __init__(self, weights: dict[str, Floats]) -> None:
        places = weights["embeddings.position_embeddings"][0]
        self._first = weights["embeddings.cls_token"][0] + places[:1]
        self._places = places[1:].reshape(37, -1).copy()
        self._places_of = lru_cache(4)(self._resampled)
        self._session = _start(weights)

    def describe(self, image: NDArray[Any]) -> tuple[Floats, Floats]:
        """For an RGB picture whose sides are whole patches: its features, (taps, WIDTH), and each
        patch's, (rows, columns, taps, WIDTH)."""
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        patches = image.reshape(rows, PATCH, columns, PATCH, 3).swapaxes(1, 2)
        inputs = {
            "patches": patches.reshape(1, rows * columns, -1).astype(np.float32),
            "places": self._places_of(rows, columns),
            "first": self._first[None],
        }
        outputs = np.stack(self._session.run(None, inputs), axis=2)[0]
        return outputs[0], outputs[1:].reshape(rows, columns, len(TAPS), WIDTH)

    def _resampled(self, rows: int, columns: int) -> Floats:
        down = (_resampling(rows) @ self._places).reshape(rows, 37, WIDTH)
        return np.asarray(_resampling(columns) @ down).reshape(1, -1, WIDTH)


def _resampling(count: int) -> Floats:
    """The matrix that takes the 37 positions of training to `count`, by cubic interpolation."""
    resized = cv2.resize(np.eye(37), (37, count), interpolation=cv2.INTER_CUBIC)
    return resized.astype(np.float32)


@cache
def _load(path: Path) -> Network:
    try:
        return Network(_read_safetensors(path))
    except Exception:  # onnxruntime's errors share no narrower base
        raise EXTRA.damaged(path) from None


def _read_safetensors(path: Path) -> dict[str, Floats]:
    """The file is a header's length in 8 bytes, the header in JSON, and the arrays."""
    file = np.memmap(path, np.uint8, "r")
    start = 8 + min(int(file[:8].view("<u8")[0]), 1 << 20)
    return {
        name: file[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in json.loads(file[8:start].tobytes()).items()
        if entry.get("dtype") == "F32"
    }


def _start(weights: dict[str, Floats]) -> Any:
    graph = OnnxGraph()
    node, fused = graph.node, graph.fused

    def linear(x: str, name: str, gain: Floats | float = 1.0) -> str:
        matrix = weights[f"{name}.weight"].T * gain
        step = np.abs(matrix).max(axis=0) / 63  # 7 bits, since AVX2's sums overflow with 8
        whole = np.rint(matrix / step).astype(np.int8)
        return fused("DynamicQuantizeMatMul", x, whole, step, "", weights[f"{name}.bias"] * gain)

    def normalised(x: str, name: str) -> str:
        gain, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return node("LayerNormalization", x, gain, bias, epsilon=1e-6)

    name = "embeddings.patch_embeddings.projection"
    kernel = weights[f"{name}.weight"].transpose(0, 2, 3, 1) / DEVIATION
    bias = weights[f"{name}.bias"] - (kernel * MEAN).sum(axis=(1, 2, 3))
    x = node("Add", node("MatMul", "patches", kernel.reshape(WIDTH, -1).T), bias)
    x = node("Concat", "first", node("Add", x, "places"), axis=1)
    outputs = []
    for layer in range(TAPS[-1] + 1):
        name = f"encoder.layer.{layer}"
        y = normalised(x, f"{name}.norm1")
        parts = [linear(y, f"{name}.attention.attention.{p}") for p in ("query", "key", "value")]
        y = fused("MultiHeadAttention", *parts, num_heads=HEADS)
        gain = weights[f"{name}.layer_scale1.lambda1"]
        x = node("Add", x, linear(y, f"{name}.attention.output.dense", gain))
        y = fused("Gelu", linear(normalised(x, f"{name}.norm2"), f"{name}.mlp.fc1"))
        x = node("Add", x, linear(y, f"{name}.mlp.fc2", weights[f"{name}.layer_scale2.lambda1"]))
        if layer in TAPS:
            outputs.append(normalised(x, "layernorm"))
    return graph.start(["patches", "places", "first"], outputs)
