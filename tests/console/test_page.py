"""The page as a whole: its address and its health."""

import signal

from tests.console.support import button, expect, expect_state, open_item, open_tab, press
from tests.daemon import sweep


def test_on_a_phone_the_address_keeps_the_place(phone, robot):
    assert phone.locator("nav .tabs").evaluate("tabs => tabs.scrollWidth <= tabs.clientWidth")

    for skill in ("bow", "wave / 50%"):
        robot("demo.add", skill=skill, **sweep())
    open_item(phone, "wave / 50%")
    open_tab(phone, "Improve")
    open_tab(phone, "Health")
    phone.go_back()
    phone.reload()
    press(phone, "Slower")
    versions = {each: robot("skill.get", skill=each)["versions"] for each in ("bow", "wave / 50%")}
    assert [len(each) for each in versions.values()] == [1, 2]

    robot("robot.disable")
    press(phone, "Play")
    expect(phone.locator("#notice")).to_contain_text("Press Enable first")
    robot("robot.enable")
    expect(phone.locator("#notice")).to_be_empty()
    robot("skill.forget", skill="wave / 50%")
    expect(phone.get_by_text("removed or renamed")).to_be_visible()
    expect(button(phone, "Play")).to_have_count(0)


def test_health_tells_of_a_silent_daemon_or_console(page, robot, console):
    def part(name):
        return page.get_by_role("listitem").filter(has=page.get_by_text(name, exact=True))

    open_tab(page, "Health")
    for silent, process in (("daemon", robot.process), ("console", console.process)):
        expect(part("Service")).to_contain_text("OK")
        process.send_signal(signal.SIGSTOP)
        try:
            expect(page.get_by_role("alert")).to_contain_text(f"The {silent} is not answering")
            expect_state(page, "No link")
            expect(page.get_by_text("OK", exact=True)).to_have_count(0)
        finally:
            process.send_signal(signal.SIGCONT)
    expect(part("Robot")).to_contain_text("OK")
