"""A skill's page, and the list of skills."""

import re

import numpy as np
import pytest

from tests.console.support import button, click, expect, fill_in, open_item, open_tab, press, skills
from tests.daemon import sweep, wait_for
from tests.support.builtin_wipe import wipe
from tests.support.tabletop import LIFT, TAUGHT_AT, dip, joints_at

MARKUP = '<img src=x> "&amp;'


def test_a_skill_is_previewed_edited_exported_and_imported(page, robot, tmp_path):
    for seconds in (1.0, 1.2):
        robot("demo.add", skill="sweep", **sweep(seconds))
    open_item(page, "sweep")
    runs = len(robot("run.list"))
    press(page, "Preview")
    page.get_by_label("Timeline").fill("1")
    lasts = robot("skill.preview", skill="sweep")["time"][-1]
    expect(page.locator(".timeline")).to_contain_text(f"{lasts:.1f} s")
    assert len(robot("run.list")) == runs

    click(page.get_by_role("button", name="Leave out").first)
    expect(page.get_by_role("listitem").first).to_contain_text("Left out")
    click(page.get_by_role("button", name="Trim").last)
    page.get_by_label("To", exact=True).fill("0.8")
    press(page, "Apply")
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
    assert (tmp_path / "copy.tutee").stat().st_size
    press(page, "Remove")
    robot("demo.add", skill="nod", **sweep())
    press(page.locator("#notice"), "Undo")
    assert skills(robot) == {MARKUP, "nod"}

    np.savetxt(tmp_path / "nod.csv", sweep()["positions"], delimiter=",")
    page.locator("input[type=file]").set_input_files(tmp_path / "nod.csv")
    fill_in(page, {"Rate": "50", "Columns": ",".join(sweep()["names"]), "Units": "rad"})
    expect(button(page, "Add to it")).to_be_visible()
    press(page, "Replace")
    nod = robot("skill.get", skill="nod")
    assert len(nod["demos"]) == 1
    assert nod["duration"] > 1.5


def test_advice_is_undone_by_id_and_any_version_comes_back(page, robot):
    def top():
        return np.array(robot("skill.preview", skill="wipe")["tool"])[:, 2].mean()

    robot("demo.add", skill="wipe", **sweep(0.6))
    taught = top()
    open_item(page, "wipe")
    open_tab(page, "Improve")
    press(page, "Higher")
    raised = top()
    assert raised > taught + 0.01
    robot("demo.add", skill="point", **sweep())
    row = page.locator(".changes .row", has_text="higher")
    press(row, "Undo")
    assert (top(), skills(robot)) == (taught, {"point", "wipe"})
    press(row, "Redo")
    assert top() == raised

    open_tab(page, "Demonstrations")
    expect(page.get_by_text("Edited copy 1")).to_be_visible()
    open_tab(page, "Versions")
    press(page, "Go back to version 1")
    assert top() == taught

    open_tab(page, "Improve")
    page.get_by_label("How to judge a trial").select_option("rating")
    press(page, "Practise")
    for trial, rating in enumerate("15", 1):
        expect(page.locator(".question")).to_contain_text(f"How good was trial {trial}")
        press(page, rating)
    press(page, "Keep the best")
    wait_for(lambda: robot("skill.versions", skill="wipe")[-1]["change"].startswith("practising"))
    kept = page.locator("#panel").get_by_text("trial 2")
    expect(kept).to_be_visible()
    press(page.locator(".changes .row", has_text="practising"), "Undo")
    expect(kept).to_have_count(0)


def test_a_skill_is_aimed_says_where_to_show_it_and_presses_as_told(page, robot):
    robot.run("robot.move", positions=joints_at(TAUGHT_AT + LIFT), speed=3)
    robot("demo.add", skill="recovered", **dip((0, 0, 0), 0))
    robot("sim.put", item={"name": "block", "at": [0.55, -0.1]})
    expect(page.locator(".note")).to_contain_text("A restart cut off a recording")
    open_item(page, "recovered")
    page.get_by_label("Aim it").select_option("block")
    open_tab(page, "Improve")
    press(page, "Show where")
    expect(page.locator("#panel")).to_contain_text(robot("skill.advise", skill="recovered")["text"])
    press(page, "Play")
    assert robot.finish(robot("run.list")[-1])["outcome"] == "done"
    assert robot.tool[:2] == pytest.approx([0.55, -0.1], abs=0.01)
    robot("sim.table", items=[])

    robot("demo.add", skill="wipe", **wipe(20))
    open_tab(page, "Skills")
    open_item(page, "wipe")
    page.get_by_label("Timeline").fill("0.5")
    expect(page.locator(".timeline")).to_contain_text(re.compile(r"(19\.\d|20(\.\d)?) N"))
    open_tab(page, "Improve")
    press(page, "Harder")
    assert robot("skill.get", skill="wipe")["force"] == pytest.approx(25, abs=1)
    expect(page.get_by_role("img", name="Force")).to_be_attached()
    press(page, "No force")
    expect(page.get_by_role("img", name="Force")).to_have_count(0)
