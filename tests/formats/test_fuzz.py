"""Damaged files of every kind that tutee parses itself are read, or refused with a reason."""

import json
import random
import re
import warnings
from contextlib import suppress

import numpy as np
import pytest
import yaml

from tests.formats.motions import JOINTS, OPENING, POSITIONS, TIME
from tests.formats.test_lerobot import DEGREES, MOTORS, data_set
from tests.support.arms import BUILTIN
from tutee.errors import InputError
from tutee.formats import RecordingWarning, SkillFile, read_skill, read_trajectories, write_skill
from tutee.formats.example_table import read_examples
from tutee.formats.trajectory_bytes import pack, unpack
from tutee.motion import Trajectory
from tutee.world import Kinematics

ROUNDS = 120
SCRAPS = [
    *(bytes([code]) for code in b"\0\t\n\r \"#',-.:;<>[]{|}\x80\x90\xc0\xc1\xff"),
    *[b"", b"nan", b"inf", b"-inf", b"1e999", b"1e308", b"-1e308", b"1e-320", b"0", b"null", b"[]"],
    *[b"9" * 400, b"[" * 3000, b"\x91" * 3000, b"\xdd\x7f\xff\xff\xff", b"\xdf\x7f\xff\xff\xff"],
    *["\u0663".encode(), "\u00b2".encode(), "\u2028".encode(), b"\\ud800", b"12:00:01", b"time"],
]
DEMO = Trajectory(
    TIME[:12], POSITIONS[:12], JOINTS, gripper=OPENING[:12], objects={"cup": np.eye(7)[3]}
)
TEXTS = [
    header + "".join(row.format(at, 1000 * at, *POSITIONS[i]) for i, at in enumerate(DEMO.time))
    for header, row in [
        ("t,j0,j1,gripper\n", "{0:.2f},{2:.4f},{3:.4f},{0:.2f}\n"),
        ('Wipe\n\n"Time";"Joint 1";"Joint 2"\nms;deg;deg\n', "{1:.0f};{2:.3f};{3:.3f}\r\n"),
        ("# no header\n", "  {0:.3e}  {2:.3e} {3:.3e}\n"),
        ("time\tx\ty\tnote\n", "2026-01-02T10:00:{0:06.3f}Z\t{2:.3f}\t{3:.3f}\tok\n"),
        ("%time,field.header.stamp,field.name0,field.position0\n", "{0:.2f},{0:.2f},a,{2:.3f}\n"),
        (
            "t,x,y,z,rx,ry,rz,fz,episode\n",
            "{0:.2f},{2:.2f},{3:.2f},{4:.2f},{5:.2f},1,1,{0:.1f},1\n",
        ),
        ("t,name,position\n", "{0:.2f},\"['a', 'b', 'c']\",[{2:.2f}, {3:.2f}, {4:.2f}]\n"),
        ("", "17,{1:.0f},base,a,b,{2:.3f},{3:.3f},,\n"),
    ]
]


def mutated(data, chance):
    for _ in range(chance.choice([1, 1, 2, 6])):
        words = [found.span() for found in re.finditer(rb"[\w.+-]+", data)]
        begin = chance.randint(0, len(data))
        end = begin + chance.choice([0, 1, 1, 8, 60, len(data)])
        if words and chance.random() < 0.5:
            begin, end = chance.choice(words)
        other = chance.randint(0, len(data))
        scraps = [chance.choice(SCRAPS), chance.randbytes(1), data[other : other + 40]]
        data = data[:begin] + chance.choices(scraps, [4, 1, 1])[0] + data[end:]
    return data


def fuzz(data, read, path=None):
    """`read` gets the path, if the damaged bytes are to be in a file, and otherwise the bytes."""
    read(path or data)
    for seed in range(ROUNDS):
        damaged = mutated(data, random.Random(seed))
        if path:
            path.write_bytes(damaged)
        with warnings.catch_warnings(action="error"), suppress(InputError):
            warnings.simplefilter("ignore", RecordingWarning)
            read(path or damaged)


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_recordings_as_text(tmp_path, text):
    (path := tmp_path / "take.csv").write_text(text)
    fuzz(path.read_bytes(), read_trajectories, path)


@pytest.mark.parametrize(
    ("row", "count"), [("\n", 10_000_001), ("1," * 2000 + "\n", 3)], ids=["long", "wide"]
)
def test_text_past_a_limit_is_refused(tmp_path, row, count):
    (path := tmp_path / "take.csv").write_text(row * count)
    with pytest.raises(InputError, match="It has over"):
        read_trajectories(path)


@pytest.mark.parametrize(("name", "dump"), [("a.json", json.dumps), ("a.yaml", yaml.safe_dump)])
def test_yaml_and_json(tmp_path, name, dump):
    points = [{"positions": [t, 1], "time_from_start": {"sec": t, "nanosec": 0}} for t in range(3)]
    (path := tmp_path / name).write_text(dump({"joint_names": ["a", "b"], "points": points}))
    fuzz(path.read_bytes(), read_trajectories, path)


def test_labelled_tables(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "near;lit;action\n" + "0,5;yes;left\n1,5;no;right\n" * 4
    )
    fuzz(path.read_bytes(), read_examples, path)


def test_packed_demonstrations():
    fuzz(pack(DEMO[:2]), unpack)


def test_skill_files(tmp_path):
    path = tmp_path / "wipe.tutee"
    write_skill(path, SkillFile("wipe", "dmp", {"n_basis": 9}, {"joints": JOINTS}, [DEMO[:2]]))
    fuzz(path.read_bytes(), read_skill, path)


def test_lerobot_metadata(tmp_path):
    data_set(tmp_path, DEGREES, [f"{motor}.pos" for motor in MOTORS])
    path = tmp_path / "meta/info.json"
    fuzz(path.read_bytes(), lambda _: read_trajectories(tmp_path, "deg"), path)


def test_urdfs():
    def read(data):
        arm = Kinematics(data.decode(errors="replace"))
        assert np.isfinite(arm.forward(np.zeros(len(arm.joints)))).all()

    fuzz(BUILTIN.encode(), read)
