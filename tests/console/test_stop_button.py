"""Stop can be hit, whatever else the page holds and however small it is."""

from tests.console.support import ask, centre, expect, open_tab, start_moving, stopping, unfold
from tests.daemon import sweep

SIZES = [(320, 480), (480, 320), (390, 720), (720, 390), (600, 600), (768, 1024), (1280, 400)]
LONG = "W" * 90
# On every tab, scrolled to each end: the tabs on which some point of Stop is hidden.
COVERED = """() => [...document.querySelectorAll("nav [role=tab]")].filter((tab) => {
    tab.click();
    return [1e6, 0].some((to) => {
        document.querySelectorAll("*").forEach((node) => node.scrollTo(to, to));
        const stop = document.querySelector("#stop");
        const { x, y, width, height } = stop.getBoundingClientRect();
        const shares = [0.1, 0.5, 0.9];
        const isHit = (u, v) =>
            stop.contains(document.elementFromPoint(x + u * width, y + v * height));
        return width < 88 || height < 44 || !shares.every((u) => shares.every((v) => isHit(u, v)));
    });
}).map((tab) => tab.textContent)"""


def crowd(page, robot):
    """Long names, many questions, a long message and the last action."""
    for number in range(3):
        robot("demo.add", skill=f"{LONG}{number}", **sweep(0.3, change=(0.05, 0, 0, 0, 0, 0)))
    robot.run("skill.play", skill=f"{LONG}0")
    for number in range(6):
        ask(robot, f"{LONG}{number}", [f"{LONG}{each}" for each in "abc"])
    expect(page.locator(".question")).to_have_count(6)
    expect(page.get_by_label("The last action")).to_be_visible()
    ui = "new URL('notice.js', document.querySelector('script').src)"
    page.evaluate(f"async () => (await import({ui})).notify('fault '.repeat(400), {{bad: true}})")


def assert_a_press_stops(page, robot, press, at):
    started = start_moving(robot)
    with stopping(page):
        press(*at)
    assert robot.finish(started)["outcome"] == "stopped"


def test_stop_is_hit_at_every_size_on_a_crowded_page(phone, robot):
    crowd(phone, robot)
    for width, height in SIZES:
        phone.set_viewport_size({"width": width, "height": height})
        expect(phone.locator("#stop")).to_be_in_viewport(ratio=1)
        assert phone.evaluate(COVERED) == [], (width, height)
        assert_a_press_stops(phone, robot, phone.touchscreen.tap, centre(phone.locator("#stop")))


def test_stop_is_hit_while_a_list_is_open(page, robot):
    page.set_viewport_size({"width": 320, "height": 480})
    open_tab(page, "Scene")
    unfold(page, "Add an object")
    page.get_by_role("combobox", name="Colour").click()
    expect(page.get_by_role("option", name="red")).to_be_visible()  # so it is inside the page
    assert_a_press_stops(page, robot, page.mouse.click, centre(page.locator("#stop")))


def test_stop_stays_in_view_when_the_page_is_pinched(phone, robot):
    browser = phone.context.new_cdp_session(phone)
    at = centre(phone.locator("#stop"))
    browser.send("Emulation.setPageScaleFactor", {"pageScaleFactor": 2})
    phone.locator("#stop").evaluate("() => new Promise(requestAnimationFrame)")
    assert phone.evaluate("visualViewport.scale") == 2
    assert_a_press_stops(phone, robot, phone.touchscreen.tap, [each / 2 for each in at])
    browser.send("Emulation.setPageScaleFactor", {"pageScaleFactor": 1})  # the page is shared
