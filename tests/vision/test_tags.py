import json
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from tests.data import outside
from tests.support import tags
from tests.support.tags import EDGE, SIZE, error_on_table, held_views, photograph, webcam
from tutee.errors import InputError
from tutee.vision.bump import BumpCheck, landmarks_of
from tutee.vision.calibration import calibrate, fit_camera
from tutee.vision.camera import Camera
from tutee.vision.tags import TagDetector, tag_pose, tag_svg
from tutee.world import poses


@pytest.mark.parametrize("seed", range(4))
def test_a_tag_on_the_table_is_placed_to_two_millimetres(seed):
    random = np.random.default_rng(seed)
    camera, pose = webcam(random), tags.lying(random)
    corners = TagDetector().find(photograph(camera, {3: pose}, random))[3]
    metres, radians = poses.distance(tag_pose(camera, corners, EDGE), pose)
    assert metres < 0.002
    assert radians < 0.03


def test_a_tag_that_is_seen_twice_is_left_out():
    image = np.dstack([np.hstack([tags.pattern(number) for number in (3, 4, 3)])] * 3)
    assert list(TagDetector().find(np.pad(image, [(20, 20), (20, 20), (0, 0)], "edge"))) == [4]


def test_the_page_to_print_has_the_tag_at_its_size():
    page = ElementTree.fromstring(tag_svg(7, 0.04))
    cells = np.full((10, 10, 3), 255, np.uint8)
    for square in page[1].get("d").split("M")[1:]:
        column, row = map(int, square.partition("h")[0].split())
        cells[row, column] = 0
    (corners,) = TagDetector().find(cells.repeat(20, 0).repeat(20, 1)).values()
    assert np.ptp(corners[:, 0]) / 200 * float(page.get("width")[:-2]) == pytest.approx(40, abs=0.2)
    with pytest.raises(InputError, match="has tags 0 to 586"):
        tag_svg(587, 0.04)


def test_a_calibration_is_good_to_millimetres_or_refused():
    random = np.random.default_rng(0)
    camera = webcam(random)
    corners, tools = held_views(camera, TagDetector(), random, sloppiness=0.002)
    assert error_on_table(calibrate(corners, tools, SIZE, 1.04 * EDGE).camera, camera) < 0.003
    with pytest.raises(InputError, match="seen in 4 poses"):
        calibrate(corners[:4], tools[:4], SIZE, EDGE)
    slipped = np.array(tools[::3])
    slipped[4:, :3] += [0.02, 0.03, 0]
    with pytest.raises(InputError) as refusal:
        calibrate(corners[::3], slipped, SIZE, EDGE)
    assert refusal.value.code == "poor_fit"


def test_photographs_of_a_real_arm_fit_its_own_poses():
    detector, corners, tools = TagDetector("6x6_250"), [], []
    for path in sorted(outside("camera/calibration/tag_in_gripper").glob("*.jpg")):
        image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        corners += detector.find(image).values()
        matrix = np.array(json.loads(path.with_suffix(".json").read_text())["end2base"])
        turn = poses.from_rotation_vectors(cv2.Rodrigues(matrix[:3, :3])[0].ravel())
        tools.append([*matrix[:3, 3], *turn])
    assert fit_camera(corners, tools, image.shape[1::-1], 0.053, 0).residual < 0.001


def test_a_bump_and_a_covered_lens_are_noticed_but_not_light_or_things():
    random = np.random.default_rng(0)
    camera = webcam(random)
    table = tags.table_view(camera)
    check = BumpCheck(landmarks_of(photograph(camera, {}, random, table)).tobytes())
    things = {number: tags.lying(random) for number in range(8)}
    assert not check.has_moved(photograph(camera, things, random, 0.6 * table))
    for angle in (0.005, 0.3):
        turn = np.r_[0, 0, 0, poses.from_rotation_vectors([0, angle, 0])]
        bumped = Camera(camera.matrix, poses.compose(camera.pose, turn), camera.distortion)
        assert check.has_moved(photograph(bumped, things, random, tags.table_view(bumped)))
    assert check.has_moved(np.zeros((*SIZE[::-1], 3), np.uint8))
    assert not check.has_moved(photograph(camera, {}, random, table))
