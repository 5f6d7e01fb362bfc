"""The finder with its real model, on one rendered table."""

import copy
import os
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tests.data import outside
from tests.support.camera_scenes import Cell
from tests.support.camera_things import KINDS, Thing
from tutee.errors import InputError, TuteeError
from tutee.vision import Finder, model
from tutee.vision.palette import Palette

BLOCK, TWIN, BOWL, BOX, BLUE, LARGE = range(6)
SPOTS = [((-0.1, 0.05), 0.2), ((0.12, -0.06), 1.0)]


def plain(kind, colour):
    return Thing(kind, *KINDS[kind], 0.001, (np.array(colour),) * 2, "plain", 0)


@pytest.fixture(scope="module")
def table():
    if not model.is_installed():
        model.install()
    block = plain("block", (0.85, 0.1, 0.1))
    things = [block, block, plain("bowl", (0.2, 0.7, 0.25)), plain("box", (0.9, 0.8, 0.1))]
    things += [plain("block", (0.1, 0.2, 0.9)), replace(block, scale=0.0016)]
    cell = Cell(np.random.default_rng(3), things, (50, 60), "grain")
    finder, empty = Finder(cell.camera), cell.photograph({})
    finder.learn_table(empty.image, empty.depth)
    for one, other in (SPOTS, SPOTS[::-1]):
        frame = cell.photograph({BLOCK: one, BOWL: other, BOX: ((0.02, 0.15), one[1])})
        for shown in frame.placed:
            finder.learn(shown.thing.name, frame.image, shown.pixel)
    cell.relight()
    yield SimpleNamespace(cell=cell, finder=finder, empty=empty)
    cell.close()


def places(found, name):
    return np.array(sorted(each.pose[:3].tolist() for each in found if each.name == name))


@pytest.mark.parametrize("has_depth", [False, True])
def test_finds_each_thing_among_look_alikes(table, has_depth):
    spots = {
        BLOCK: (-0.15, 0),
        TWIN: (0.15, 0.1),
        BOWL: (0, -0.1),
        BLUE: (0, 0.1),
        LARGE: (0.17, -0.1),
    }
    frame = table.cell.photograph({index: (at, 0.5) for index, at in spots.items()})
    found = table.finder.find(frame.image, frame.depth if has_depth else None)
    blocks = np.array([[-0.15, 0, 0], [0.15, 0.1, 0]])
    assert places(found, "block") == pytest.approx(blocks, abs=0.006)
    assert places(found, "bowl") == pytest.approx(np.array([[0, -0.1, 0]]), abs=0.01)
    described = {(each.name, each.colour, each.symmetry, each.hollow) for each in found}
    assert described == {("block", "red", 4, False), ("bowl", "green", 0, True)}
    block = next(each for each in found if each.name == "block")
    assert block.size == pytest.approx([0.036] * 3, abs=0.005)
    assert 2 * np.arctan2(block.pose[6], block.pose[3]) == pytest.approx(0.5, abs=0.17)


def test_another_colour_is_a_doubt_until_it_is_shown(table):
    finder, frame = copy.copy(table.finder), table.cell.photograph({BLUE: SPOTS[0]})
    assert finder.find(frame.image) == []
    (doubt,) = finder.doubts
    assert (doubt.name, doubt.colour) == ("block", "blue")
    finder.learn("block", frame.image)
    (found,) = finder.find(table.cell.photograph({BLUE: SPOTS[1]}).image)
    assert (found.name, found.colour, finder.doubts) == ("block", "blue", [])


@pytest.mark.parametrize(("below", "height"), [(BOWL, 0.003), (BOX, 0.052)])
def test_finds_a_block_in_a_bowl_or_on_a_box(table, below, height):
    frame = table.cell.photograph({below: ((0, 0), 0), BLOCK: ((0, 0.003, height), 0.3)})
    found = table.finder.find(frame.image)
    assert len(found) == 2
    assert places(found, "block") == pytest.approx(np.array([[0, 0.003, height]]), abs=0.01)


def test_ignored_pixels_are_no_thing(table):
    frame = table.cell.photograph({BLOCK: SPOTS[0], BOWL: SPOTS[1]})
    ignore = np.zeros(frame.depth.shape, bool)
    ignore[:, : ignore.shape[1] // 2] = True
    assert [each.name for each in table.finder.find(frame.image, ignore=ignore)] == ["bowl"]


def test_a_pattern_on_the_table_is_no_thing(table):
    rows, columns = np.indices(table.empty.image.shape[:2])
    across = (columns - columns.mean()) / (40 + rows / 10)
    squares = (np.floor(across) + np.floor(12 * np.log1p(rows / 300))) % 2
    cloth = ((1 + 0.1 * squares)[..., None] * [135, 122, 100]).astype(np.uint8)
    finder = Finder(table.cell.camera)
    finder.learn_table(cloth)
    with pytest.raises(InputError, match="nothing new"):
        finder.learn("cup", cloth)


def test_a_refused_lesson_changes_nothing(table):
    finder, two = table.finder, table.cell.photograph({BLUE: SPOTS[0], LARGE: SPOTS[1]})
    with pytest.raises(InputError, match="nothing there"):
        finder.learn("cup", table.empty.image, (320, 240))
    with pytest.raises(InputError, match="2 things"):
        finder.learn("cup", two.image)
    assert finder.find(two.image) == []


def test_a_moved_camera_keeps_the_things(table):
    finder = copy.copy(table.finder)
    finder.move_camera(table.cell.camera)
    (found,) = finder.find(table.cell.photograph({BOWL: SPOTS[0]}).image)
    assert found.pose[:2] == pytest.approx(SPOTS[0][0], abs=0.01)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"image": np.zeros((480, 640), np.uint8)}, "must be RGB"),
        ({"image": np.zeros((480, 640, 3))}, "must be RGB"),
        ({"image": np.zeros((40, 5000, 3), np.uint8)}, "over 4096"),
        ({"image": np.zeros((360, 640, 3), np.uint8)}, "one size"),
        ({"depth": np.zeros((480, 640), np.uint16)}, "in metres"),
        ({"ignore": np.zeros((48, 64), bool)}, "booleans"),
        ({"pixel": (640, 10)}, "column under 640"),
        ({"name": " "}, "needs a name"),
    ],
)
def test_bad_input_is_named(table, change, words):
    with pytest.raises(InputError, match=words):
        table.finder.learn(**{"name": "cup", "image": table.empty.image, "pixel": (9, 9)} | change)


def test_a_missing_or_damaged_model_says_what_to_run(table, tmp_path):
    with pytest.raises(TuteeError, match="tutee camera install"):
        Finder(table.cell.camera, model=False)
    (tmp_path / "model.safetensors").write_bytes(b"not a model")
    with pytest.raises(TuteeError, match="damaged"):
        Finder(table.cell.camera, model=str(tmp_path))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_brighter_shade_of_one_part_is_a_new_colour_but_shadow_is_not():
    head, handle = np.tile([60.0, 90, 200], (40, 1)), np.full((40, 3), 70.0)
    shown = Palette.stacked([Palette.of(np.vstack([head, handle]))])
    brighter, shaded = (Palette.of(np.vstack([head, gain * handle])) for gain in (1.7, 0.6))
    assert shown.differences(brighter)[0] > 5 * shown.differences(shaded)[0]


def test_names_a_real_thing_in_another_place_and_no_other(table):
    def photograph(name, number):
        return cv2.imread(outside("camera/things") / name / f"0{number}.jpg")[..., ::-1]

    finder = Finder(table.cell.camera)
    finder.learn("bear", photograph("bear_plushie", 3), (320, 320))
    assert [each.name for each in finder.find(photograph("bear_plushie", 1))] == ["bear"]
    assert finder.find(photograph("colorful_sneaker", 2)) == []  # on the same grass
