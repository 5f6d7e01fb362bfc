"""A control acts on what is shown beside it."""

import numpy as np

from tests.console.support import button, expect, open_tab, press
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


def test_start_starts_the_chosen_task_while_another_is_being_corrected(page, robot):
    robot("demo.add", skill="keep", **sweep())
    for task in ("first", "second"):
        teach_task(robot, task, motions=["keep"])
    robot("task.decide", task="first", state=[0.1])
    robot("robot.stop")
    open_tab(page, "Tasks")
    press(page.get_by_role("tabpanel"), "Correct")
    page.get_by_label("Task", exact=True).select_option("second")
    press(page, "Start")
    assert [each["task"] for each in robot("task.list") if each["running"]] == ["second"]


def test_the_last_action_stays_while_it_is_corrected_and_good_keeps_the_correction(page, robot):
    bar = page.get_by_label("The last action")
    for task in ("other", "sort"):
        teach_task(robot, task)
        act(robot, task, 0.9)
    expect(bar).to_contain_text("sort: keep")
    press(bar, "Correct")
    press(bar, "Drop")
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


def test_good_rates_the_task_that_is_shown_and_is_not_offered_for_a_skill(page, robot):
    bar = page.get_by_label("The last action")
    robot("task.create", task="side", features=["lit"], actions=["left", "right"])
    robot("feedback.start", task="side", unattended=True)
    robot("task.decide", task="side", state=[True])
    press(bar, "Good")
    assert robot("feedback.show", task="side")["given"] == {"": {"verdict": 1}}
    robot("demo.add", skill="bow", **sweep(0.5))
    robot.run("skill.play", skill="bow")
    expect(bar).to_contain_text("bow, done")
    expect(button(bar, "Good")).to_have_count(0)


def test_improve_opens_on_the_skill_that_was_open(page, robot):
    for skill in ("bow", "wave"):
        robot("demo.add", skill=skill, **sweep())
    page.get_by_text("wave", exact=True).click()
    expect(page.get_by_role("heading", name="wave")).to_be_visible()
    open_tab(page, "Improve")
    press(page, "Slower")
    assert [len(robot("skill.get", skill=each)["versions"]) for each in ("bow", "wave")] == [1, 2]


def test_run_runs_the_chosen_plan(page, robot):
    robot("demo.add", skill="bow", **sweep(0.5))
    for macro in ("first", "second"):
        robot("macro.define", macro=macro, steps=[{"kind": "run", "name": "bow"}])
    open_tab(page, "Plans")
    expect(button(page, "Run")).to_be_visible()
    page.get_by_label("Plan", exact=True).select_option("second")
    press(page, "Run")
    assert wait_for(lambda: robot("plan.progress"))["what"] == "second"


def skills(robot):
    return {each["skill"] for each in robot("skill.list")}


def test_each_undo_takes_back_the_change_beside_it(page, robot):
    for skill in ("bow", "wave"):
        robot("demo.add", skill=skill, **sweep())
    page.get_by_text("bow", exact=True).click()
    press(page, "Remove")
    robot("demo.add", skill="nod", **sweep())
    press(page.locator("#notice"), "Undo")
    assert skills(robot) == {"bow", "nod", "wave"}

    robot("skill.advise", skill="wave", change="slower")
    robot("demo.add", skill="point", **sweep())
    open_tab(page, "Improve")
    page.get_by_label("Skill to improve").select_option("wave")
    press(page, "Undo the last change")
    assert (
        robot("skill.get", skill="wave")["duration"] == robot("skill.get", skill="bow")["duration"]
    )
    assert "point" in skills(robot)

    open_tab(page, "Skills")
    press(page.locator(".row", has_text="point"), "Undo")
    assert skills(robot) == {"bow", "nod", "wave"}
    press(page.locator(".row", has_text="point"), "Redo")
    assert "point" in skills(robot)
