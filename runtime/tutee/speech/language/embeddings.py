"""Sentence embeddings: texts of like meaning get vectors that point the same way."""

import functools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tutee.speech.hub_models import load_network, load_tokenizer

Vectors = NDArray[np.float32]

_MAX_TOKENS = 128
_MAX_CACHED = 20_000  # 1.5 kB each


class Embeddings:
    """Owns MiniLM, and the vectors of the texts that it saw last. Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = load_tokenizer(folder)
        self._network = load_network(folder / "onnx/model_quantized.onnx")
        self._vector = functools.lru_cache(_MAX_CACHED)(self._embed)

    def of(self, texts: Iterable[str]) -> Vectors:
        """(texts, 384), each of length 1."""
        return np.array([self._vector(text) for text in texts], np.float32).reshape(-1, 384)

    def _embed(self, text: str) -> Vectors:
        # One at a time: in a batch, quantisation would make each depend on the others.
        tokens = self._tokenizer.encode(text, padding=None).ids[:_MAX_TOKENS]
        ids = np.array([tokens], np.int64)
        inputs = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vectors = self._network.run(None, {"input_ids": ids, **inputs})[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)
