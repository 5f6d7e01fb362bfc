"""Laying out the scene, and turning the tool."""

import numpy as np
import pytest

from tests.console.support import (
    button,
    centre,
    expect,
    expect_state,
    fill_in,
    open_item,
    open_tab,
    press,
    unfold,
)
from tests.daemon import sweep, wait_for
from tutee.world import poses


def obstacles(robot):
    return robot("world.get")["obstacles"]


def test_an_obstacle_is_added_blocks_a_skill_and_is_dragged_away(page, robot):
    robot("demo.add", skill="bow", **sweep())
    end = np.round(robot("skill.preview", skill="bow")["tool"][-1], 2)
    open_tab(page, "Scene")
    unfold(page, "Add an object")
    page.get_by_label("What it is").select_option("ball")
    place = {f"{axis}, cm": f"{100 * value:.0f}" for axis, value in zip("xyz", end, strict=True)}
    fill_in(page, {"Its name": "lamp", "Radius, cm": "4", **place})
    press(page, "Add")
    assert obstacles(robot)["lamp"]["centre"] == pytest.approx(end)
    blocked = robot("skill.preview", skill="bow")["obstruction"]
    assert (blocked["kind"], blocked["name"]) == ("obstacle", "lamp")
    assert blocked["link"] in [each["name"] for each in robot("robot.shape")["links"]]

    open_item(page, "lamp")
    press(page, "Top")
    ring = page.locator("#thing")
    ring.hover()
    x, y = centre(ring)
    page.mouse.down()
    page.mouse.move(x + 100, y, steps=2)
    page.mouse.up()
    moved = wait_for(lambda: (at := obstacles(robot)["lamp"]["centre"])[0] > end[0] + 0.1 and at)
    assert moved[1:] == pytest.approx(end[1:], abs=0.002)
    press(page, "Remove")
    assert not obstacles(robot)

    open_tab(page, "Skills")
    open_item(page, "bow")
    expect(button(page, "Preview")).to_be_enabled()
    robot("world.obstacle", name="post", centre=end, radius=0.04)
    expect(page.locator(".note")).to_contain_text("obstacle post")
    expect(button(page, "Play")).to_be_disabled()


def test_the_tool_moves_in_depth_and_turns_by_keys_and_buttons(page, robot):
    open_tab(page, "Scene")
    unfold(page, "Move the tool")
    before = robot.tool
    press(page, "Yaw +")
    assert robot.finish(robot("run.list")[-1])["outcome"] == "done"
    assert poses.distance(before, robot.tool) == pytest.approx((0, np.radians(5)), abs=0.005)

    press(page, "Top")
    expect_state(page, "Holding")
    before = robot.tool
    page.locator("#tool").press("Shift+ArrowRight")
    wait_for(lambda: poses.distance(before, robot.tool)[1] > 0.1)
    assert poses.distance(before, robot.tool)[0] < 0.01
    page.locator("#tool").press("PageDown")  # towards the eye
    wait_for(lambda: robot.tool[2] > before[2] + 0.015)
