import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_equal

from tutee.errors import InputError
from tutee.formats.trajectory_bytes import encode_in_parts, pack, unpack
from tutee.motion import Trajectory

PACKED = pack(Trajectory([0, 1], [[1, 2], [3, 4]]))


def test_a_field_is_encoded_under_its_stored_name():
    class Renamed(msgspec.Struct):
        now: int = msgspec.field(name="stored")

    assert msgspec.msgpack.decode(b"".join(encode_in_parts(Renamed(1)))) == {"stored": 1}


@given(arrays(float, st.tuples(st.integers(0, 9), st.just(6))), st.booleans())
def test_every_channel_comes_back(table, bare):
    channels = {
        "gripper": table[:, 3],
        "effort": table[:, 4:],
        "objects": {"cup": [1, 2, 3, 1, 0, 0, 0]},
        "keyframes": np.array([0.5]),
    }
    trajectory = Trajectory(table[:, 0], table[:, 1:3], ["a", "ü"], **({} if bare else channels))
    assert_equal(vars(unpack(pack(trajectory))), vars(trajectory))


@pytest.mark.parametrize("change", [{"time": b"123"}, {"names": ["a"]}, {"gripper": b""}, {"x": 1}])
def test_damage_is_reported(change):
    with pytest.raises(InputError, match="damaged"):
        unpack(msgspec.msgpack.encode(msgspec.msgpack.decode(PACKED) | change))


def test_every_truncation_is_reported():
    for length in range(len(PACKED)):
        with pytest.raises(InputError, match="damaged"):
            unpack(PACKED[:length])
