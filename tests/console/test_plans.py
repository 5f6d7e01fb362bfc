"""A whole job is laid out, shown and run from the page."""

from tests.console.support import (
    button,
    expect,
    fill_in,
    open_item,
    open_tab,
    press,
    stopping,
    unfold,
)
from tests.daemon import sweep, wait_for
from tests.support.tabletop import LIFT, TAUGHT_AT, dip, joints_at


def test_a_job_is_laid_out_shown_and_learned(page, robot):
    robot.run("robot.move", positions=joints_at(TAUGHT_AT + LIFT), speed=3)
    robot("demo.add", skill="pick", **dip((0, 0, 0), 0))
    robot("demo.add", skill="place", **dip((0, 0, 0.06), 1))
    open_tab(page, "Scene")
    unfold(page, "Add an object")
    for shape, name, y in (("object", "block", "0"), ("container", "bin", "12")):
        page.get_by_label("What it is").select_option(shape)
        fill_in(page, {"Its name": name, "x, cm": "50", "y, cm": y})
        press(page, "Add")
    assert robot("sim.items") == ["block", "bin"]
    for name, y, weight in (("block", 0, "0.9"), ("block 2", -0.1, "0.3")):
        robot("sim.put", item={"name": name, "at": [0.5, y], "attributes": {"weight": weight}})

    open_tab(page, "Plans")
    fill_in(page, {"Name a job": "tidy"})
    press(page, "Show it")
    expect(page.get_by_label("The job being shown")).to_contain_text("tidy")
    for skill, at in (("pick", "block"), ("place", "bin")):
        expect(page.get_by_role("combobox", name="At")).to_contain_text("bin")
        page.get_by_role("combobox", name="Skill").select_option(skill)
        page.get_by_role("combobox", name="At").select_option(at)
        press(page, "Do it")
        assert robot.finish(robot("run.list")[-1])["outcome"] == "done"
    press(page, "Learn the job")
    words = robot("plan.get", plan="tidy")["words"]
    assert words.index("pick") < words.index("place")
    expect(page.locator("#panel")).to_contain_text(words)
    press(page, "Ask me")
    expect(button(page, "Ask me")).to_have_count(0)
    fill_in(page, {"A number": "0.5"})
    press(page, "Answer")
    wait_for(lambda: "weight over 0.5" in robot("plan.get", plan="tidy")["words"])
    robot("sim.remove", name="block 2")

    open_tab(page, "Scene")
    open_item(page, "block")
    fill_in(page, {"y, cm": "-10"})
    press(page, "Apply")
    assert robot("world.get")["objects"]["block"]["pose"][1] == -0.1
    press(page, "Remove")
    assert robot("sim.items") == list(robot("world.get")["objects"]) == ["bin"]


def test_runs_the_open_plan_and_keeps_its_step_in_view(phone, robot):
    robot("demo.add", skill="bow", **sweep(0.5))
    slowly = {"kind": "run", "name": "bow", "speed": 0.02}
    robot("macro.define", macro="<a>first", steps=[slowly])
    robot(
        "macro.define",
        macro="<b>greet",
        steps=[{"kind": "set_signal", "signal": "lamp"}] * 8 + [slowly],
    )
    open_tab(phone, "Plans")
    open_item(phone, "<b>greet")
    press(phone, "Run")
    assert wait_for(lambda: robot("plan.progress"))["what"] == "<b>greet"
    expect(phone.locator("[aria-current=step]", has_text="bow")).to_be_in_viewport()
    with stopping(phone):
        press(phone, "Stop")
    expect(button(phone, "Continue")).to_be_visible()
