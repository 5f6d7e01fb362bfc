"""A press never lands on a button that it was not aimed at."""

import pytest

from tests.console.support import (
    aim,
    ask,
    button,
    centre,
    expect,
    press,
    start_moving,
    stopping,
    wait_for_replies,
    within_half_a_second,
)
from tests.daemon import sweep


def press_again(page, pointer, target):
    """Half a second after `target` has come, at its centre."""
    expect(target).to_be_visible()
    page.wait_for_timeout(500)
    pointer(*centre(target))
    wait_for_replies(page)


def open_questions(robot):
    return [each["question"] for each in robot("question.list")]


def test_a_double_click_on_a_skill_does_not_play_it(page, robot):
    robot("demo.add", skill="bow", **sweep())
    runs, at = robot("run.list"), aim(page.locator(".entry"))
    with within_half_a_second(page):
        page.mouse.click(*at)
        expect(page.get_by_role("heading", name="bow")).to_be_visible()
        for name in ("Play", "Remove"):
            press_again(page, page.mouse.click, button(page, name))
    assert robot("run.list") == runs
    assert len(robot("skill.list")) == 1


def test_a_double_tap_on_finish_keeps_the_recording(phone, robot):
    robot("record.start")
    at = aim(button(phone, "Finish"))
    with within_half_a_second(phone), stopping(phone):
        phone.touchscreen.tap(*at)
        press_again(phone, phone.touchscreen.tap, button(phone, "Discard"))
    assert robot.status["recording"]["state"] == "ended"


@pytest.mark.parametrize("how", ["clicks", "key"])
def test_enable_does_not_become_disable(page, robot, how):
    robot("robot.disable")
    at = aim(button(page, "Enable"))
    if how == "clicks":
        with within_half_a_second(page):
            page.mouse.click(*at)
            press_again(page, page.mouse.click, button(page, "Disable"))
    else:
        button(page, "Enable").focus()
        page.keyboard.down("Enter")
        aim(button(page, "Disable"))
        button(page, "Disable").focus()
        page.keyboard.down("Enter")  # a repeat, since it has not come up
        page.keyboard.up("Enter")
        wait_for_replies(page)
    assert robot.state == "holding"


def test_a_second_tap_does_not_answer_the_next_question(phone, robot):
    _, second = ask(robot, "first"), ask(robot, "second")
    expect(phone.locator(".question")).to_have_count(2)
    at = aim(button(phone, "Keep").first)
    with within_half_a_second(phone):
        phone.touchscreen.tap(*at)
        expect(phone.locator(".question")).to_have_count(1)
        press_again(phone, phone.touchscreen.tap, button(phone, "Keep"))
    assert open_questions(robot) == [second]
    press(phone, "Keep")
    assert open_questions(robot) == []


def test_a_question_that_is_replaced_under_a_resting_finger_is_not_answered(phone, robot):
    ask(robot, "first")
    phone.mouse.move(*aim(button(phone, "Keep")))
    with within_half_a_second(phone):
        robot("task.remove", task="first")
        second = ask(robot, "second")
        expect(phone.locator(".question", has_text="second")).to_be_visible()
        expect(phone.locator(".question")).to_have_count(1)
        phone.mouse.down()
    expect(button(phone, "Keep")).to_be_enabled()
    phone.mouse.up()
    wait_for_replies(phone)
    assert open_questions(robot) == [second]


def test_a_list_that_changes_under_the_pointer_plays_nothing(page, robot):
    robot("demo.add", skill="wave", **sweep())
    runs, at = robot("run.list"), aim(button(page, "Play wave"))
    with within_half_a_second(page):
        robot("demo.add", skill="bow", **sweep())
        expect(button(page, "Play bow")).to_be_visible()
        assert centre(button(page, "Play bow")) == at
        press_again(page, page.mouse.click, button(page, "Play bow"))
    assert robot("run.list") == runs


def test_stop_takes_every_press_while_other_buttons_are_locked(page, robot):
    with within_half_a_second(page):
        for task in ("first", "second"):
            started = start_moving(robot)
            ask(robot, task)
            expect(page.locator(".question", has_text=task)).to_be_visible()
            with stopping(page):
                page.mouse.click(*centre(page.locator("#stop")))
            assert robot.finish(started)["outcome"] == "stopped"
