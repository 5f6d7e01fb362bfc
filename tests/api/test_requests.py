"""The native reader of large requests, against the msgpack library."""

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tutee._native.msgpack_reader import count_values, numbers
from tutee.api.requests import MAX_OTHER_VALUES, Parameters, RefusedError, parse
from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.protocol.methods import Method, method

EDGES = [
    sign * 2**bits + d for bits in (5, 7, 8, 15, 16, 31, 32) for sign in (1, -1) for d in (0, -1)
]
NUMBERS = st.sampled_from(EDGES) | st.integers(-(2**63), 2**64 - 1) | st.floats(width=32)
BYTES = st.sampled_from([0, 1, 2, 4, 8, 16, 31, 32, 255, 256, 70_000]).map(lambda n: b"a" * n)
OTHERS = st.none() | st.booleans() | BYTES | BYTES.map(bytes.decode)
OTHERS |= BYTES.map(lambda data: msgpack.ExtType(1, data))


@given(st.data(), st.integers(0, 20), st.integers(1, 20), st.booleans())
def test_numbers_of_every_width_arrive_as_they_were_sent(data, width, height, single):
    row = st.lists(NUMBERS, min_size=width, max_size=width)
    values = data.draw(row | st.lists(row, min_size=height, max_size=height))
    read = numbers(msgpack.packb(values, use_single_float=single))
    np.testing.assert_array_equal(read, np.array(values, float), strict=True)


@pytest.mark.parametrize("value", [1, {}, "ab", [None], [[1], 2], [1, [2]], [[1], [1, 2]], [[[1]]]])
def test_anything_else_is_no_array(value):
    assert numbers(msgpack.packb(value)) is None


@given(st.lists(NUMBERS, max_size=20), st.lists(OTHERS, max_size=20))
def test_every_value_is_counted(counted, others):
    message = msgpack.packb([others, dict.fromkeys(range(17), 0), counted])
    assert count_values(message) == (38 + len(counted) + len(others), 1 + len(others))


@settings(max_examples=500)
@given(st.sampled_from([b"", b"\x92", b"\xdd\xff\xff\xff\xff\xdd"]), st.binary(max_size=30))
def test_no_bytes_make_either_read_past_the_end(start, rest):
    message = start + rest
    assert count_values(message)[0] <= len(message)
    if (read := numbers(message)) is not None:
        assert read.size < len(message)


def test_a_request_of_too_many_small_things_is_refused_with_its_id():
    options = {str(key): 0 for key in range(MAX_OTHER_VALUES)}
    with pytest.raises(RefusedError) as refusal:
        parse(memoryview(msgpack.packb({"id": 7, "method": "skill.fit", "params": options})))
    assert (refusal.value.code, bytes(refusal.value.request_id)) == ("too_large", b"\x07")


def test_array_parameters_go_straight_into_numpy():
    @method("test")
    def handler(name: str, table: Array, extra: Array | None = None) -> None: ...

    def decode(**params):
        request = parse(memoryview(msgpack.packb({"method": "test", "params": params})))
        return Parameters(Method(handler)).decode(request.params)

    arguments = decode(name="a", table=[[1, 2.5]])
    assert (arguments["table"].tolist(), arguments["extra"]) == ([[1, 2.5]], None)
    for bad in ({}, {"table": None}, {"table": [1], "extra": ["x"]}, {"table": [1], "other": 1}):
        with pytest.raises(TuteeError, match="test takes name, table, extra"):
            decode(name="a", **bad)
