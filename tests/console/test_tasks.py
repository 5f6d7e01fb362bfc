"""Tasks: each control acts on the decision or the task that is shown beside it."""

import numpy as np

from tests.console.support import button, click, expect, fill_in, open_item, open_tab, press, unfold
from tests.daemon import sweep, wait_for


def teach_task(robot, task, **more):
    """One that is sure to keep what is large."""
    robot("task.create", task=task, features=["size"], actions=["keep", "drop"], **more)
    sizes = np.linspace(0, 1, 80)
    robot(
        "task.teach",
        task=task,
        states=sizes[:, None],
        actions=np.where(sizes > 0.5, "keep", "drop"),
    )


def act(robot, task, size):
    """A decision that the task takes by itself."""
    for _ in range(300):
        if (decided := robot("task.decide", task=task, state=[size]))["action"]:
            return decided
        robot("task.answer", task=task, action="keep" if size > 0.5 else "drop")
    raise AssertionError("it never stopped asking")


def last_example(robot, task):
    example = robot("task.examples", task=task, limit=1)[0]
    return example["state"], example["action"]


def test_a_task_is_created_watched_asked_and_started(page, robot):
    robot("demo.add", skill="keep", **sweep())
    teach_task(robot, "other")
    open_tab(page, "Tasks")
    fill_in(page, {"Teacher": "first teacher"})
    press(page, "Change")
    unfold(page, "Create a task")
    fill_in(page, {"Its name": "sort", "What it sees": "mass, hue", "What it can do": "keep, drop"})
    press(page, "Create")
    press(page, "Watch")
    shown = robot("task.show", task="sort")
    assert (shown["features"], shown["motions"]) == (["mass", "hue"], ["keep"])
    assert (shown["watched"], shown["teacher"]) == (True, "first teacher")

    unfold(page, "Give it a case")
    fill_in(page, {"mass": "5000", "hue": "red"})
    press(page, "Decide")
    expect(page.locator(".question")).to_contain_text("mass 5000")
    press(page.locator(".question"), "Drop")
    wait_for(lambda: robot("task.examples", task="sort"))
    assert last_example(robot, "sort") == ([5000, "red"], "drop")
    expect(page.get_by_role("listitem")).to_contain_text("told drop")
    expect(page.get_by_role("listitem")).to_contain_text("mass 5000, hue red")
    expect(page.get_by_role("img", name="confidence over")).to_be_attached()
    press(page.get_by_role("listitem"), "Correct")
    press(page, "Start")
    assert [each["task"] for each in robot("task.list") if each["running"]] == ["sort"]


def test_the_last_action_stays_while_it_is_corrected_and_good_keeps_the_correction(page, robot):
    bar = page.get_by_label("The last action")
    for task in ("other", "sort"):
        teach_task(robot, task)
        act(robot, task, 0.9)
    expect(bar).to_contain_text("sort: keep")
    press(bar, "Correct")
    press(bar, "Drop")
    assert robot("task.show", task="sort")["recent"][-1]["answer"] == "drop"
    expect(bar).to_contain_text("sort: drop")
    press(bar, "Good")
    assert last_example(robot, "sort")[1] == "drop"

    press(bar, "Correct")
    act(robot, "other", 0.95)
    robot("task.create", task="marker", features=["size"], actions=["a", "b"])
    robot("task.decide", task="marker", state=[0])
    expect(page.locator(".question", has_text="marker")).to_be_visible()  # so the event has come
    expect(bar).to_contain_text("sort: drop")
    press(bar, "Cancel")
    expect(bar).to_contain_text("other: keep")
    press(bar, "Bad")
    assert last_example(robot, "other")[1] == "drop"
    expect(bar).to_contain_text("other: drop")
    robot("task.answer", task="other", action="keep")  # from elsewhere
    expect(bar).to_contain_text("other: keep")


def test_hints_need_a_watcher_and_numbers_are_checked_before_they_are_sent(phone, robot):
    actions = ["left", "right", "up", "down", "forward", "backward"]
    robot("task.create", task="side", features=["angle"], actions=actions)
    open_tab(phone, "Tasks")
    open_item(phone, "side")
    unfold(phone, "Learn from feedback")
    press(phone, "Begin")
    assert not robot("feedback.list")  # a number needs its range
    fill_in(phone, {"Lowest angle": "-1", "Highest angle": "1"})
    press(phone, "Begin")
    assert robot("feedback.show")["settings"]["ranges"] == {"angle": [-1, 1]}
    expect(phone.get_by_text("only while it is watched")).to_be_visible()
    expect(button(phone, "Try right")).to_have_count(0)
    press(phone, "Watch")
    fill_in(phone, {"A word of your own": "<b>zig"})
    press(phone, "Try backward")
    press(phone, "Say it")
    assert robot("task.decide", task="side", state=[0.5])["action"] == "backward"
    press(phone.get_by_label("The last action"), "Good")
    assert robot("feedback.show")["given"] == {"": {"word": 1, "hint": 1, "verdict": 1}}
    expect(phone.get_by_text("<b>zig means")).to_be_visible()
    assert phone.locator("#panel").evaluate("panel => panel.scrollWidth <= panel.clientWidth")

    robot("task.create", task="steer", features=["x"], actions=["pan", "tilt"], tolerance=0.1)
    robot("task.decide", task="steer", state=[0.5])
    fill_in(phone, {"pan": "0.2"})
    click(button(phone, "Answer"))
    assert len(robot("question.list")) == 1
    fill_in(phone, {"tilt": "-1"})
    press(phone, "Answer")
    wait_for(lambda: robot("task.examples", task="steer"))
    assert last_example(robot, "steer") == ([0.5], [0.2, -1])
