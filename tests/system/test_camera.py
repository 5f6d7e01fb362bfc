"""The camera process through the daemon: frames, tags, and whatever goes wrong with them."""

import os
import signal
import struct
import zlib

import cv2
import numpy as np
import pytest

from tests.daemon import Daemon, wait_for
from tests.support import tags
from tests.support.camera_cell import CameraCell, random_camera
from tests.support.camera_scenes import Cell
from tests.support.camera_things import KINDS, Thing
from tests.support.tabletop import joints_at
from tutee import TuteeError
from tutee.vision import model
from tutee.vision.bump import landmarks_of
from tutee.vision.camera import Camera
from tutee.vision.finder_session import LASTING
from tutee.vision.frames import encode_image
from tutee.vision.messages import Placement
from tutee.world import poses

RANDOM = np.random.default_rng(1)
CAMERA = tags.webcam(RANDOM)
TABLE = tags.table_view(CAMERA)
LID = np.array([0.5, 0.05, 0.03, *poses.from_rotation_vectors([0, 0, 0.4])])
BOX = "[camera.tags]\nbox = { number = 3, size = [0.08, 0.06, 0.03] }\n"
ASIDE = f"[robot]\nstart = {joints_at([0.2, -0.45, 0.3]).tolist()}\n"


def frame(tagged, camera=CAMERA, table=TABLE):
    return cv2.imencode(".png", tags.photograph(camera, tagged, RANDOM, table))[1].tobytes()


def objects(daemon):
    return daemon("world.get")["objects"]


@pytest.fixture(scope="module")
def placed():
    with Daemon(ASIDE + BOX, tcp=True) as daemon:
        assert "calibrate" in str(daemon.refusal("camera.see", image=frame({})))
        tags.place(daemon, CAMERA)
        yield daemon


def test_a_tagged_thing_is_published_whole_and_kept_while_the_arm_hides_it(placed):
    seen = placed("camera.see", image=frame({3: LID, 9: [0.6, -0.1, 0, 1, 0, 0, 0]}))
    assert {each["name"] for each in seen} == {"box", "tag 9"}
    box = objects(placed)["box"]
    assert box["pose"][:3] == pytest.approx([0.5, 0.05, 0], abs=0.002)
    assert poses.distance(box["pose"], LID)[1] < 0.03
    assert box["size"] == [0.08, 0.06, 0.03]
    placed("robot.enable")
    start, between = placed.positions, 0.7 * LID[:3] + 0.3 * CAMERA.pose[:3]
    placed.run("robot.move", positions=joints_at(between))
    (hidden,) = (x for x in placed("camera.see", image=frame({})) if x["name"] == "box")
    assert (hidden["is_hidden"], hidden["pose"]) == (True, pytest.approx(box["pose"]))
    placed.run("robot.move", positions=start)
    wait_for(lambda: not placed("camera.see", image=frame({})))
    wait_for(lambda: objects(placed)["box"]["stale"])


def test_a_bumped_camera_publishes_nothing_until_it_is_put_back(placed):
    placed("camera.see", image=frame({3: LID}))
    turn = np.r_[0, 0, 0, poses.from_rotation_vectors([0.01, 0, 0])]
    bumped = Camera(CAMERA.matrix, poses.compose(CAMERA.pose, turn), CAMERA.distortion)
    image = frame({3: LID}, bumped, tags.table_view(bumped))
    assert placed.refusal("camera.see", image=image).code == "camera_moved"
    assert "has moved" in placed.cli("camera", "test").stdout
    placed.restart()  # as if it was bumped at night
    assert placed.refusal("camera.see", image=image).code == "camera_moved"
    assert not objects(placed)
    assert placed("camera.see", image=frame({3: LID}))


def test_bad_images_are_refused_and_only_operators_see_the_picture(placed):
    good = frame({})
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + good[24:29]
    vast = good[:12] + header + struct.pack(">I", zlib.crc32(header)) + good[33:]
    small = cv2.imencode(".jpg", TABLE[:100])[1].tobytes()
    for params, words in (
        ({"image": b""}, "neither JPEG nor PNG"),
        ({"image": good[:3000]}, "cut short"),
        ({"image": vast}, "over 4096 pixels"),
        ({"image": small}, "calibrated at 640 × 480"),
        ({"image": good, "depth": b"1234"}, "must be 640 × 480"),
    ):
        assert words in str(placed.refusal("camera.see", **params))
    upwards = poses.compose(CAMERA.pose, [0, 0, 0, 0, 1, 0, 0])
    for matrix, pose in ((CAMERA.matrix.T, CAMERA.pose), (CAMERA.matrix, upwards)):
        params = {"matrix": matrix.tolist(), "pose": pose.tolist(), "size": tags.SIZE}
        assert placed.refusal("camera.place", **params).code == "bad_params"
    with placed.remote("sensor") as sensor, placed.remote("viewer") as viewer:
        sensor.call("camera.see", {"image": good})
        for client in (sensor, viewer):
            with pytest.raises(TuteeError, match="operator"):
                client.call("camera.picture")
    assert placed("camera.picture", marked=True).startswith(b"\xff\xd8")


def test_a_video_is_watched_and_its_process_comes_back_after_a_crash(tmp_path):
    path = tmp_path / "table.avi"
    with Daemon(f'{ASIDE}[camera]\nsource = "{path}"\n{BOX}') as daemon:
        tags.place(daemon, CAMERA)
        wait_for(lambda: "no camera or video" in daemon("camera.status")["problem"])
        video = cv2.VideoWriter(
            tmp_path / "new.avi", cv2.VideoWriter.fourcc(*"MJPG"), 0.1, tags.SIZE
        )
        for _ in range(9):
            video.write(tags.photograph(CAMERA, {3: LID}, RANDOM, TABLE))
        video.release()
        (tmp_path / "new.avi").rename(path)
        wait_for(lambda: "box" in objects(daemon))
        os.kill(first := daemon.status["processes"]["camera"], signal.SIGKILL)
        wait_for(lambda: daemon.status["processes"].get("camera") not in (first, None))
        daemon("world.forget", name="box")
        wait_for(lambda: "box" in objects(daemon))


@pytest.mark.timeout(400)
def test_the_arm_calibrates_a_mujoco_camera_only_after_a_yes(tmp_path):
    true = random_camera(np.random.default_rng(0))
    with CameraCell(tmp_path, true, "rate = 2") as cell:
        cell.hold_up_the_tag()
        started = cell("camera.calibrate")
        cell.assert_still()
        cell.answer("no")
        assert cell.finish(started)["outcome"] != "done"
        assert not cell("camera.status")["calibration"]
        run = cell.calibrate()
        assert (run["outcome"], run["achieved"]) == ("done", True), run["reason"]
        assert cell.error_on_table() < 0.003


@pytest.mark.timeout(400)
def test_things_are_shown_found_asked_about_kept_and_forgotten():
    model.install()
    kinds = [("block", (0.85, 0.1, 0.1)), ("bowl", (0.1, 0.2, 0.9)), ("block", (0.1, 0.6, 0.2))]
    things = [Thing(kind, *KINDS[kind], 0.001, (np.array(c),) * 2, "plain", 0) for kind, c in kinds]
    cell, middle = Cell(np.random.default_rng(3), things, (50, 60), "grain"), np.r_[0.7, 0.3, 0]
    spots = [((-0.1, 0.05), 0.2), ((0.12, -0.06), 1.0), ((0.0, 0.12), 0.5)]

    def picture(*shown):
        return encode_image(cell.photograph({each: spots[each] for each in shown}).image)

    def see(image):
        return {each["name"]: each for each in daemon("camera.see", image=image)}

    empty, block, both, all_three = picture(), picture(0), picture(0, 1), picture(0, 1, 2)
    cell.close()
    with Daemon(ASIDE) as daemon:
        pose = cell.camera.pose + np.pad(middle, (0, 4))
        tags.place(daemon, Camera(cell.camera.matrix, pose, cell.camera.distortion))
        see(empty)
        assert daemon.refusal("camera.calibrate").code == "no_tag"
        daemon("speech.say", text="the table is empty")
        see(empty)
        assert "nothing new" in str(daemon.refusal("camera.learn", name="cup"))
        for image, name, colour in ((block, "block", "red"), (both, "bowl", "blue")):
            see(image)
            assert f"the {colour} thing" in daemon("speech.say", text=f"this is a {name}")["reply"]
        for letters, name in (("B O W E L", "bowel"), ("B O W L", "bowl")):
            daemon("speech.say", text=f"it is spelt {letters}")
            assert daemon("camera.status")["things"] == {"block": 1, name: 1}
        assert see(both)["bowl 1"]["hollow"]
        for name, (spot, _) in zip(("block 1", "bowl 1"), spots, strict=False):
            assert objects(daemon)[name]["pose"][:2] == pytest.approx(middle[:2] + spot, abs=0.01)

        for _ in range(LASTING):
            assert "block 2" not in see(all_three)
        assert daemon.question()["text"].startswith("Is the green thing")
        daemon.answer("yes")
        assert see(all_three)["block 2"]["attributes"]["colour"] == "green"

        assert daemon.cli("camera", "forget", "bowl").returncode == 0
        assert "bowl 1" not in see(both)
        daemon("history.undo")
        daemon.restart()
        assert see(both).keys() == {"block 1", "bowl 1"}


def test_a_plain_view_is_known_not_to_show_a_bump():
    table = cv2.imdecode(np.frombuffer(frame({}), np.uint8), cv2.IMREAD_COLOR)
    for image, shows_bumps in ((table, True), (np.full_like(table, 200), False)):
        assert Placement(None, landmarks_of(image).tobytes()).shows_bumps == shows_bumps
