import struct
import subprocess
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.errors import InputError
from tutee.speech.audio import FRAME, RATE, Resampler
from tutee.speech.wav import Wav

GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")


def tone(rate, hertz=440, seconds=0.5):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def wav(sound, rate=RATE, channels=1, bits=16, encoding=1, extensible=False, size=None):
    sound = np.repeat(sound, channels)
    if encoding == 3:
        data = sound.astype(f"<f{bits // 8}").tobytes()
    elif bits == 8:
        data = np.rint(sound * 128 + 128).astype(np.uint8).tobytes()
    else:
        data = (
            (sound * 2**31).astype("<i4").view(np.uint8).reshape(-1, 4)[:, -bits // 8 :].tobytes()
        )
    stride = channels * bits // 8
    header = struct.pack(
        "<HHIIHH", 0xFFFE if extensible else encoding, channels, rate, rate * stride, stride, bits
    )
    if extensible:
        header += struct.pack("<HHIH", 22, bits, 0, encoding) + GUID_TAIL
    chunks = b"LIST\3\0\0\0abc\0fmt " + struct.pack("<I", len(header)) + header
    chunks += b"data" + struct.pack("<I", len(data) if size is None else size) + data
    return b"RIFF" + struct.pack("<I", len(chunks) + 4) + b"WAVE" + chunks


def decode(contents):
    return np.concatenate(list(Wav(contents).frames())) / 32768


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"rate": 8000, "bits": 8},
        {"rate": 11025, "size": 0},
        {"rate": 22050, "size": 0xFFFFFFFF},
        {"rate": 44100, "channels": 2, "bits": 24, "extensible": True},
        {"rate": 48000, "channels": 6, "bits": 32},
        {"rate": 96000, "bits": 32, "encoding": 3, "extensible": True},
        {"bits": 64, "encoding": 3},
    ],
    ids=str,
)
def test_every_ordinary_form_gives_the_same_sound(form):
    sound = decode(wav(tone(form.get("rate", RATE)), **form))
    assert RATE // 2 <= len(sound) <= RATE // 2 + FRAME
    np.testing.assert_allclose(sound[100:7900], tone(RATE)[100:7900], atol=0.01)


def test_what_espeak_writes_to_a_pipe():
    spoken = subprocess.run(["espeak-ng", "--stdout", "hello"], capture_output=True, check=True)
    assert decode(spoken.stdout).max() > 0.1


def test_sound_at_the_recognisers_rate_is_unchanged():
    sound = np.random.default_rng(0).integers(-32768, 32768, 5 * FRAME) / 32768
    assert (decode(wav(sound)) == sound).all()


def test_an_odd_rate_needs_little_memory():
    contents = wav(tone(383_999, seconds=0.1), 383_999)
    tracemalloc.start()
    sound = decode(contents)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < 60e6
    np.testing.assert_allclose(sound[100:1500], tone(RATE)[100:1500], atol=0.01)


def test_high_tones_do_not_fold_down():
    assert np.abs(decode(wav(tone(48000, 11000), 48000))[100:7900]).max() < 0.005


def test_floats_out_of_range_are_tamed():
    sound = decode(wav(np.array([np.nan, np.inf, -7, 0.5]), bits=32, encoding=3))
    np.testing.assert_allclose(sound[:4], [0, 1, -1, 0.5], atol=1e-4)


@given(st.sampled_from([8000, 16000, 44100, 48000]), st.lists(st.integers(0, 4000), max_size=6))
def test_conversion_does_not_depend_on_block_sizes(rate, cuts):
    sound = tone(rate).astype(np.float32)[:, None]
    resampler = Resampler(rate)
    pieces = [resampler.convert(block) for block in np.split(sound, sorted(cuts))]
    np.testing.assert_allclose(np.concatenate(pieces), Resampler(rate).convert(sound), atol=1)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "not a WAV"),
        (b"ID3\4" + bytes(100), "not a WAV"),
        (wav(tone(RATE))[:40], "ends before"),
        (wav(tone(RATE), encoding=2), "compressed"),
        (wav(tone(RATE), encoding=7, bits=8), "compressed"),
        (wav(tone(RATE), rate=1), "rate of 1 Hz"),
        (wav(tone(RATE), channels=0), "damaged"),
        (wav(np.zeros(0)), "no sound"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(contents, cause):
    with pytest.raises(InputError, match=cause):
        Wav(contents)


@given(st.integers(0, 60), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_is_read_or_refused(at, damage):
    contents = bytearray(wav(tone(RATE, seconds=0.05)))
    contents[at : at + len(damage)] = damage
    try:
        sound = decode(bytes(contents))
    except InputError:
        return
    assert len(sound) % FRAME == 0
