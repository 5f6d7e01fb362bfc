"""The commonest words of a Vosk model, read from its language model. Vosk has no call for this.

The file is an OpenFst `NGramFst`: a header, symbol tables, three bitmaps, and then arrays of the
arcs' words and costs. The arcs of the first state are the single words.
"""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np


def commonest_words(path: Path, count: int) -> dict[str, float]:
    """Each with its cost, which is minus its log probability. Empty for another kind of FST."""
    with path.open("rb") as file:
        file.seek(4)
        kind, _arc_type = _string(file), _string(file)
        _version, flags = struct.unpack("<ii32x", file.read(40))
        if kind != b"ngram" or not flags & 3:
            return {}
        for _ in range((flags & 3).bit_count()):  # the table of inputs, and that of outputs
            table = file.tell()
            _symbols(file, set())
        states, arcs, finals = struct.unpack("<3Q", file.read(24))
        file.seek(_bitmap_bytes(2 * states + 1), 1)
        # A zero, and then for each state a one for each of its arcs and a zero.
        bitmap = np.frombuffer(file.read(_bitmap_bytes(arcs + states + 1)), np.uint8)
        singles = int(np.unpackbits(bitmap, bitorder="little")[1:].argmin())
        file.seek(_bitmap_bytes(states) + 4 * (states + 1), 1)
        labels = np.frombuffer(file.read(4 * singles), "<i4")
        file.seek(4 * (arcs - singles + states + 1 + finals), 1)
        costs = np.frombuffer(file.read(4 * singles), "<f4")
        common = {int(labels[at]): float(costs[at]) for at in costs.argsort(kind="stable")[:count]}
        file.seek(table)
        words = _symbols(file, set(common))
    return {words[label]: cost for label, cost in common.items()}


def _symbols(file: BinaryIO, wanted: set[int]) -> dict[int, str]:
    file.seek(4, 1)
    _string(file)
    words = {}
    for _ in range(struct.unpack("<8xq", file.read(16))[0]):
        word, label = _string(file), int.from_bytes(file.read(8), "little")
        if label in wanted:
            words[label] = word.decode()
    return words


def _string(file: BinaryIO) -> bytes:
    return file.read(int.from_bytes(file.read(4), "little"))


def _bitmap_bytes(bits: int) -> int:
    return -(-bits // 64) * 8
