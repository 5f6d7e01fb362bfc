"""The page in headless Chromium, against the real daemon."""

import math
import signal

import numpy as np
import pytest

from tests.console.support import centre, click, drag_tool, expect, open_tab, press, stopping
from tests.daemon import sweep, wait_for

MARKUP = '<img src=x> "&amp;'


def expect_state(page, state):
    expect(page.locator("#state")).to_have_text(state)


def wait_for_tool_at(page, x, y):
    wait_for(lambda: math.dist(centre(page.locator("#tool")), (x, y)) < 3)


def names(robot):
    return [each["skill"] for each in robot("skill.list")]


def test_teaches_by_dragging_plays_answers_and_stops(page, robot):
    press(page, "Disable")
    press(page, "Enable")
    press(page, "Record")
    expect(page.get_by_text("Recording", exact=True)).to_be_visible()
    began, (x, y) = robot.tool, centre(page.locator("#tool"))
    drag_tool(page, -70, -60)
    wait_for_tool_at(page, x - 70, y - 60)
    with stopping(page):
        press(page, "Finish")
    shown = robot.tool
    assert np.linalg.norm(shown[:3] - began[:3]) > 0.1
    assert abs(shown[3:] @ began[3:]) > 0.999  # the hand does not tip the tool
    page.get_by_label("Name this skill").fill("reach")
    press(page, "Save")
    expect(page.get_by_text("Demonstration 1")).to_be_visible()

    press(page, "Guide")  # Play lets the simulated hand go
    expect_state(page, "Guiding")
    press(page, "Play")
    expect(page.locator("#last-action")).to_contain_text("reach, done")
    assert np.linalg.norm(robot.tool[:3] - shown[:3]) < 0.01

    goal = np.add(robot("skill.get", skill="reach")["goal"], [1.0, 0, 0, 0, 0, 0])
    started = robot("skill.play", skill="reach", goal=goal, duration=120)
    expect(page.locator(".question")).to_contain_text("% sure")
    press(page, "Yes")
    expect_state(page, "Moving")
    with stopping(page):
        press(page, "Stop")
    assert robot.finish(started)["outcome"] == "stopped"
    expect_state(page, "Holding")


def test_a_skill_is_previewed_edited_exported_and_imported(page, robot, tmp_path):
    for seconds in (1.0, 1.2):
        robot("demo.add", skill="sweep", **sweep(seconds))
    page.get_by_text("sweep", exact=True).click()
    runs = len(robot("run.list"))
    press(page, "Preview")
    expect(page.locator("#notice")).to_contain_text("does not move")
    assert len(robot("run.list")) == runs

    click(page.get_by_role("button", name="Leave out").first)
    expect(page.get_by_text("Left out")).to_be_visible()
    click(page.get_by_role("button", name="Trim").last)
    page.get_by_label("To", exact=True).fill("0.8")
    press(page, "Apply")
    expect(page.get_by_text("trimmed")).to_be_visible()
    demos = robot("skill.get", skill="sweep")["demos"]
    assert [(each["left_out"], each["span"]) for each in demos] == [(True, None), (False, [0, 0.8])]

    press(page, "Rename")
    page.get_by_label("New name").fill(MARKUP)
    press(page, "Save")
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    assert page.locator("aside img").count() == 0
    with page.expect_download() as download:
        press(page, "Whole skill")
    download.value.save_as(tmp_path / "copy.tutee")
    press(page, "Remove")
    press(page.locator("#notice"), "Undo")
    expect(page.get_by_role("button", name=f"Play {MARKUP}")).to_be_visible()

    page.locator("input[type=file]").set_input_files(tmp_path / "copy.tutee")
    press(page, "Add")
    expect(page.get_by_role("heading", name="copy")).to_be_visible()
    assert {"copy", MARKUP} <= set(names(robot))


def test_a_task_is_answered_mapped_and_corrected(page, robot):
    robot("task.create", task="sort", features=["size", "hue"], actions=["keep", "drop"])
    robot("task.decide", task="sort", state=[0.9, 0.5])
    press(page, "Keep")
    wait_for(lambda: robot("task.examples", task="sort"))
    states = np.random.default_rng(0).uniform(0, 1, (80, 2))
    robot(
        "task.teach",
        task="sort",
        states=states,
        actions=np.where(states[:, 0] > 0.5, "keep", "drop"),
    )
    for state in np.random.default_rng(1).uniform([0.7, 0], 1, (200, 2)):
        if robot("task.decide", task="sort", state=state)["action"]:
            break
        robot("task.answer", task="sort", action="keep")
    open_tab(page, "Tasks")
    expect(page.get_by_role("img", name="confidence over size and hue")).to_be_attached()
    press(page.locator("#last-action"), "Correct")
    press(page.locator("#last-action"), "Drop")
    expect(page.locator("#notice")).to_contain_text("should have been drop")
    assert robot("task.show", task="sort")["total"]["corrections"] == 1


def test_on_a_phone_a_finger_guides_and_escape_stops_while_typing(phone):
    finger, (x, y) = phone.context.new_cdp_session(phone), centre(phone.locator("#tool"))
    for kind, points in (("Start", [(x, y)]), ("Move", [(x - 20, y + 20)]), ("End", [])):
        touches = [{"x": at[0], "y": at[1]} for at in points]
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
    wait_for_tool_at(phone, x - 20, y + 20)
    expect_state(phone, "Guiding")

    open_tab(phone, "Health")
    expect(phone.get_by_text("Woke late by")).to_be_visible()
    open_tab(phone, "Talk")
    phone.get_by_label("Tell the robot").fill("remember this as the shelf")
    press(phone, "Send")
    expect(phone.get_by_role("log")).to_contain_text("remember place (name shelf)")
    with stopping(phone):
        phone.get_by_label("Tell the robot").press("Escape")
    expect_state(phone, "Holding")


@pytest.mark.parametrize("silent", ["daemon", "console"])
def test_a_lost_link_is_shown_until_it_is_back(page, robot, console, silent):
    process = {"daemon": robot, "console": console}[silent].process
    process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert")).to_contain_text(f"The {silent} is not answering")
        expect_state(page, "No link")
    finally:
        process.send_signal(signal.SIGCONT)
    expect(page.locator("#state")).not_to_have_text("No link")
