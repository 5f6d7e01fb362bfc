"""The Improve tab."""

from tests.console.support import expect, open_tab, press
from tests.daemon import sweep


def test_advises_compares_undoes_and_practises(page, robot):
    robot("demo.add", skill="wipe", **sweep(0.6))
    open_tab(page, "Improve")
    page.get_by_label("Skill to improve").select_option("wipe")
    page.get_by_label("Where", exact=True).select_option("middle")
    press(page, "Higher")
    expect(page.get_by_text("came from making wipe 2 centimetres higher")).to_be_visible()
    press(page, "Undo the last change")
    expect(page.get_by_text("no earlier version")).to_be_visible()

    page.get_by_label("How to judge a trial").select_option("rating")
    press(page, "Practise")
    for trial, rating in enumerate("15", 1):
        expect(page.locator(".question")).to_contain_text(f"How good was trial {trial}")
        press(page, rating)
    press(page, "Keep the best")
    expect(page.get_by_text("came from practising wipe")).to_be_visible()
