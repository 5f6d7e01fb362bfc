"""The camera is set up and taught from the page alone. Videos stand in for USB cameras."""

import cv2
import numpy as np
import pytest

from tests.console.support import LAPTOP, Console, button, expect, fill_in, open_tab, press
from tests.daemon import Daemon, wait_for
from tests.support import tags
from tests.support.camera_scenes import Cell
from tests.support.camera_things import KINDS, Thing
from tests.support.tabletop import joints_at
from tutee.vision import model
from tutee.vision.camera import Camera

MIDDLE = np.array([0.7, 0.3, 0])  # of the table, in the base frame
SPOTS = {"block": (-0.1, 0.05), "bowl": (0.12, -0.06)}


def plug_in(folder, name, image):
    path = folder / "new.avi"
    video = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 0.01, image.shape[1::-1])
    for _ in range(3):
        video.write(np.ascontiguousarray(image[..., ::-1]))
    video.release()
    path.rename(folder / f"usb-{name}-video-index0")


def plug_in_views_of_a_table(folder):
    """One of it empty, one with a block and a bowl, and one with the tag. Gives the camera."""
    colours = {"block": (0.85, 0.1, 0.1), "bowl": (0.1, 0.2, 0.9)}
    things = [
        Thing(k, *KINDS[k], 0.001, (np.array(c),) * 2, "plain", 0) for k, c in colours.items()
    ]
    cell = Cell(np.random.default_rng(3), things, (50, 60), "grain")
    layout = {i: (spot, 0.2) for i, spot in enumerate(SPOTS.values())}
    for name, shown in (("Empty", {}), ("Laid", layout)):
        plug_in(folder, name, cell.photograph(shown).image)
    cell.close()
    camera = Camera(
        cell.camera.matrix, cell.camera.pose + np.pad(MIDDLE, (0, 4)), cell.camera.distortion
    )
    tag = {0: [*MIDDLE, 1, 0, 0, 0]}
    plug_in(folder, "Tag", tags.photograph(camera, tag, np.random.default_rng(0)))
    return camera


@pytest.fixture
def bare(tmp_path):
    """A daemon that has no model, and cannot fetch one."""
    start = joints_at([0.2, -0.45, 0.3]).tolist()
    config = f'[robot]\nstart = {start}\n[camera]\ndevices = "{tmp_path}"\nrate = 2\n'
    with Daemon(config, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1") as daemon:
        daemon("robot.enable")
        yield daemon


def use(page, daemon, name):
    press(page, f"Use {name}")
    assert name in daemon("camera.equipment")["source"]
    frames = daemon("camera.status")["frames"]
    wait_for(lambda: daemon("camera.status")["frames"] > frames + 1, 60)


def test_a_camera_is_chosen_and_set_up_and_a_click_names_a_thing(window, bare, tmp_path):
    if not model.is_installed():
        model.install()
    with Console(bare) as console, window.visit(console, LAPTOP) as page:
        open_tab(page, "Camera")
        expect(page.get_by_text("Plug a USB camera")).to_be_visible()
        camera = plug_in_views_of_a_table(tmp_path)
        assert bare.refusal("camera.choose", source=str(tmp_path)).code == "unknown_camera"
        use(page, bare, "Tag")
        press(page, "Install")
        with page.expect_download() as download:
            press(page, "Tag to print")
        assert "<svg" in download.value.path().read_text()
        press(page, "Calibrate")
        press(page.locator(".question", has_text="Is that space clear?"), "No")
        assert bare.finish(bare("run.list")[-1])["what"] == "calibrating the camera"

        expect(page.locator(".setup .note")).to_contain_text("could not be fetched")
        (tmp_path / model.DINO.cache_name).symlink_to(model.DINO.find(True).parents[1])
        expect(button(page, "Install")).to_have_count(0)
        use(page, bare, "Empty")
        tags.place(bare, camera)
        press(page, "It is empty now")
        use(page, bare, "Laid")

        place = np.add(MIDDLE, [*SPOTS["bowl"], 0.02])
        picture = page.get_by_role("img", name="The camera's picture")
        x, y = camera.project(place[None])[0] * picture.bounding_box()["width"] / tags.SIZE[0]
        picture.click(position={"x": x, "y": y})
        fill_in(page, {"What it is, such as cup": "bowl"})
        press(page, "Name it")
        bowl = wait_for(lambda: bare("world.get")["objects"].get("bowl 1"), 60)
        assert bowl["pose"][:2] == pytest.approx(place[:2], abs=0.03)
        assert bowl["attributes"]["colour"] == "blue"

        press(page, "Forget bowl")
        press(page, "Turn off")
        expect(picture).to_be_hidden()
        assert (bare("camera.status")["things"], bare("camera.equipment")["source"]) == ({}, None)
