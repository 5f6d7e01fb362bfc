"""Talk: a typed yes is for the question that the page showed, and it shows what can be said."""

import numpy as np
import pytest

from tests.console.support import expect, open_tab, press, stopping, within_half_a_second
from tests.daemon import sweep, wait_for


def ask_to_play(page, robot, skill):
    """Another client asks for an unfamiliar motion."""
    robot("demo.add", skill=skill, **sweep())
    goal = np.add(robot("skill.get", skill=skill)["goal"], [1.0, 0, 0, 0, 0, 0])
    started = robot("skill.play", skill=skill, goal=goal, duration=120)
    expect(page.locator(".question", has_text=skill)).to_be_visible()
    return started


@pytest.mark.parametrize("typed", ["before", "just after"])
def test_a_yes_does_not_approve_the_question_that_took_its_place(page, robot, typed):
    open_tab(page, "Talk")
    box = page.get_by_label("Tell the robot")
    ask_to_play(page, robot, "bow")
    said = page.locator(".said").count()
    with within_half_a_second(page):
        box.fill("yes" if typed == "before" else "")
        second = ask_to_play(page, robot, "wave")
        box.fill("yes")
        box.press("Enter")
        expect(page.locator(".said")).to_have_count(said + 1)
    assert [each["question"] for each in robot("question.list")] == [second["question"]]


def test_a_yes_approves_the_question_shown_and_a_typed_stop_stops(page, robot):
    open_tab(page, "Talk")
    box = page.get_by_label("Tell the robot")
    started = ask_to_play(page, robot, "nod")
    with within_half_a_second(page):
        box.fill("yes")
        box.press("Enter")
        wait_for(lambda: robot.state == "moving")
        box.fill("stop")
        box.press("Enter")
        assert robot.finish(started)["outcome"] == "stopped"


def test_a_sentence_that_is_not_understood_leads_to_those_that_are(phone, robot):
    open_tab(phone, "Talk")
    box, log = phone.get_by_label("Tell the robot"), phone.get_by_role("log")
    robot("speech.say", text="put every red block in the bin")
    expect(log).to_contain_text("put every red block")
    expect(log).not_to_contain_text("[object")
    box.fill("the weather is fine")
    press(phone, "Send")
    press(log.locator(".reply").last, "See what you can say")
    press(phone, "remember this place as the sink")
    press(phone, "Send")
    wait_for(lambda: "sink" in robot("place.list"))

    robot("robot.guide")
    with stopping(phone):
        box.press("Escape")
    wait_for(lambda: robot.state == "holding")
