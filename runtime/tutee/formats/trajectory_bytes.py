"""A trajectory as compact bytes, with every channel kept bit for bit."""

import struct

import msgspec
import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.tracks import ObjectShape, Track, Tracks
from tutee.motion.trajectory import Trajectory

FLOAT, ROW = np.dtype("<f8"), np.dtype("<u4")
MAP_16, BIN_32 = 0xDE, 0xC6  # MessagePack's markers


class _PackedTrack(msgspec.Struct, forbid_unknown_fields=True):
    rows: memoryview  # little-endian uint32: the samples at which the pose changes, from 0
    poses: memoryview


class _Packed(msgspec.Struct, forbid_unknown_fields=True):
    """A MessagePack map. Each binary value is little-endian float64, row by row."""

    names: list[str]
    time: memoryview
    positions: memoryview
    gripper: memoryview | None = None
    effort: memoryview | None = None
    objects: dict[str, list[float]] = {}
    keyframes: list[float] = []
    tracks: dict[str, _PackedTrack] = {}
    shapes: dict[str, ObjectShape] = {}


def pack(trajectory: Trajectory) -> bytes:
    return b"".join(_parts(trajectory))


def pack_view(trajectory: Trajectory) -> memoryview:
    """As `pack`, for the daemon: NumPy copies without the GIL, which a stop may be waiting for."""
    return np.concatenate([np.frombuffer(part, np.uint8) for part in _parts(trajectory)]).data


def encode_in_parts(record: msgspec.Struct) -> list[bytes | memoryview]:
    """A record as a MessagePack map, in parts that leave its memoryviews uncopied."""
    fields = dict(
        zip(record.__struct_encode_fields__, msgspec.structs.astuple(record), strict=True)
    )
    parts: list[bytes | memoryview] = [struct.pack(">BH", MAP_16, len(fields))]
    for name, value in fields.items():
        parts.append(msgspec.msgpack.encode(name))
        if isinstance(value, memoryview):
            parts += [struct.pack(">BI", BIN_32, value.nbytes), value]
        else:
            parts.append(msgspec.msgpack.encode(value))
    return parts


def _parts(trajectory: Trajectory) -> list[bytes | memoryview]:
    packed = _Packed(
        trajectory.names,
        _bytes(trajectory.time),
        _bytes(trajectory.positions),
        None if trajectory.gripper is None else _bytes(trajectory.gripper),
        None if trajectory.effort is None else _bytes(trajectory.effort),
        {name: pose.tolist() for name, pose in trajectory.objects.items()},
        [float(time) for time in trajectory.keyframes],
        {
            name: _PackedTrack(rows.astype(ROW).view(np.uint8).data, _bytes(poses))
            for name, (rows, poses) in trajectory.tracks.changes.items()
        },
        trajectory.shapes,
    )
    return encode_in_parts(packed)


def unpack(data: bytes | memoryview) -> Trajectory:
    try:
        packed = msgspec.msgpack.decode(data, type=_Packed)
        time = _array(packed.time)
        shape = len(time), len(packed.names)
        return Trajectory(
            time,
            _array(packed.positions).reshape(shape),
            packed.names,
            gripper=None if packed.gripper is None else _array(packed.gripper),
            effort=None if packed.effort is None else _array(packed.effort).reshape(shape),
            objects=packed.objects,
            tracks=Tracks(len(time), {n: _track(t, len(time)) for n, t in packed.tracks.items()}),
            shapes=packed.shapes,
            keyframes=packed.keyframes,
        )
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(
            f"A saved demonstration is damaged ({error}). Restore it from a copy, or record again."
        ) from error


def _track(packed: _PackedTrack, samples: int) -> Track:
    rows = np.frombuffer(packed.rows, ROW).astype(np.int64)
    if np.append(rows, samples)[0] or (np.diff(rows, append=samples) <= 0).any():
        raise ValueError("a track's rows do not rise from 0")
    return Track(rows, _array(packed.poses).reshape(len(rows), 7))


def _bytes(array: Array) -> memoryview:
    """A view, because each copy of a long recording would keep a stop waiting for the GIL."""
    return np.ascontiguousarray(array, FLOAT).reshape(-1).view(np.uint8).data


def _array(data: memoryview) -> Array:
    return np.frombuffer(data, FLOAT).astype(np.float64)
