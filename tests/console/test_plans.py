"""The panel for plans, and the row of tabs."""

from tests.console.support import expect, open_tab, press, stopping
from tests.daemon import sweep


def test_draws_a_plan_runs_it_and_marks_its_step(page, robot):
    robot("demo.add", skill="bow", **sweep(0.5))
    robot("macro.define", macro="<b>greet", steps=[{"kind": "run", "name": "bow", "speed": 0.02}])
    open_tab(page, "Plans")
    expect(page.get_by_role("group", name="The plan")).to_contain_text("bow")
    press(page, "Run")
    expect(page.locator("[aria-current=step]")).to_contain_text("bow")
    with stopping(page):
        press(page, "Stop")
    expect(page.get_by_role("button", name="Continue")).to_be_visible()


def test_every_tab_draws_within_a_phone(phone):
    for title in ("Improve", "Plans", "Tasks", "Hints", "Talk", "Health", "Skills"):
        open_tab(phone, title)
    assert phone.locator("nav").evaluate("tabs => tabs.scrollWidth <= tabs.clientWidth")
