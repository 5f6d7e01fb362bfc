"""The panel for hints and meanings."""

from tests.console.support import expect, open_tab, press


def test_gives_hints_and_words_and_shows_meanings(page, robot):
    robot("task.create", task="side", features=["lit"], actions=["left", "right"])
    robot("feedback.start", task="side", unattended=True)
    open_tab(page, "Hints")
    press(page, "Try right")
    page.get_by_label("A word of your own").fill("<b>zig")
    press(page, "Say it")
    expect(page.get_by_label("A word of your own")).to_have_value("")
    assert robot("task.decide", task="side", state=[True])["action"] == "right"
    assert robot("feedback.show")["given"] == {"": {"word": 1, "hint": 1}}
    expect(page.get_by_text("<b>zig means")).to_be_visible()
