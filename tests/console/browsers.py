"""A mouse or a finger, and a keyboard, in Chromium or in Firefox.

Playwright drives only a Firefox of its own build, so Firefox is driven by Mozilla's Marionette.
"""

import shutil
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from marionette_driver.marionette import Marionette

from tests.console.support import BLANK, PATIENCE, PREPARE
from tests.daemon import wait_for

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# Marionette's own preferences turn off updates, reports and the other calls home.
PREFERENCES = {
    "toolkit.telemetry.enabled": False,
    "network.proxy.type": 0,
    "dom.ipc.processPrelaunch.enabled": False,  # spare processes only cost time
    "fission.autostart": False,
}
WATCH = """() => {
    window.errors = [];
    for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
        addEventListener(type, (event) => errors.push(`${type}: ${event.message ?? event.reason}`));
    }
    const send = fetch;
    window.fetching = 0;
    window.fetch = (...request) => (fetching++, send(...request).finally(() => fetching--));
}"""
# The middle of the element that has this text, once it is uncovered and takes a press.
LOCATE = """([selector, text]) => {
    const node = [...document.querySelectorAll(selector)].find(
        (each) => each.textContent.trim().startsWith(text) && each.checkVisibility());
    const ONCE = { capture: true, once: true };
    if (!node || node.disabled || node.ariaDisabled) return null;
    window.click = new Promise((resolve) => addEventListener("click", resolve, ONCE));
    [window.aimed, window.label, window.clicks] = [node, node.textContent, 0];
    node.scrollIntoView({ block: "nearest" });
    const { x, y, width, height } = node.getBoundingClientRect();
    const at = [Math.round(x + width / 2), Math.round(y + height / 2)];
    return node.contains(document.elementFromPoint(...at)) ? at : null;
}"""
# A tap becomes a click some time after the finger has gone, or never if its button is replaced.
# A click on a replacement that was there by the time of the tap counts too.
IS_TAKEN = """async () => {
    const event = await Promise.race([click, new Promise((resolve) => setTimeout(resolve, 5000))]);
    await new Promise((resolve) => setTimeout(resolve));
    const isReplacement = event?.target.closest("button")?.textContent === label;
    return clicks > 0 && (aimed.contains(event?.target) || isReplacement);
}"""
TEXT = "(selector) => document.querySelector(selector)?.textContent ?? ''"


class Browser:
    """Each kind gives `_load`, `evaluate`, `type`, and `stroke`: a press along some points."""

    def open(self, link, device):
        self.is_touch = device.get("has_touch", False)
        self._load(link, device)
        self.evaluate(WATCH)
        assert self.evaluate("() => innerWidth") == device["viewport"]["width"]

    def until(self, condition):
        """It asks seldom, since asking costs the browser more than drawing does."""
        return wait_for(lambda: condition() or time.sleep(0.05), PATIENCE / 1000)

    def locate(self, selector, text=""):
        return self.until(lambda: self.evaluate(LOCATE, [selector, text]))

    def await_text(self, selector, text):
        self.until(lambda: text in self.evaluate(TEXT, selector))

    def press(self, text, selector="button"):
        """Until the page takes it, and then until it has been answered."""

        def is_taken():
            self.stroke([self.locate(selector, text)])
            return self.evaluate(IS_TAKEN)

        self.until(is_taken)
        self.until(
            lambda: self.evaluate("() => !fetching && !document.querySelector('[aria-busy]')")
        )


class Chromium(Browser):
    def __init__(self, window):
        self._window = window

    def _load(self, link, device):
        self._page = self._window.load(link, device)
        self._inputs = self._page.context.new_cdp_session(self._page)

    def evaluate(self, function, argument=None):
        return self._page.evaluate(function, argument)

    def type(self, text):
        self._page.keyboard.type(text)

    def stroke(self, points):
        if self.is_touch:
            first, *rest = ([{"x": x, "y": y}] for x, y in points)
            for kind, touches in (
                ("Start", first),
                *(("Move", each) for each in rest),
                ("End", []),
            ):
                event = {"type": f"touch{kind}", "touchPoints": touches}
                self._inputs.send("Input.dispatchTouchEvent", event)
            return
        mouse = self._page.mouse
        mouse.move(*points[0])
        mouse.down()
        for point in points[1:]:
            mouse.move(*point)
        mouse.up()


class Firefox(Browser):
    def __init__(self, marionette):
        self._marionette = marionette

    def _load(self, link, device):
        with self._marionette.using_context("chrome"):  # the window itself is never so narrow
            self._marionette.execute_script(
                "gBrowser.selectedBrowser.style.cssText = arguments[0]",
                ["flex: none; width: {width}px; height: {height}px".format(**device["viewport"])],
            )
        self._marionette.navigate(BLANK)
        self._marionette.navigate(link)
        self.evaluate(f"() => {{ {PREPARE} }}")

    def evaluate(self, function, argument=None):
        script = f"return ({function})(arguments[0])"
        return self._marionette.execute_script(script, [argument], sandbox=None)

    def type(self, text):
        self._marionette.actions.sequence("key", "keyboard").send_keys(text).perform()

    def stroke(self, points):
        kind = "touch" if self.is_touch else "mouse"
        pointer = self._marionette.actions.sequence("pointer", kind, {"pointerType": kind})
        pointer.pointer_move(*points[0]).pointer_down()
        for point in points[1:]:
            pointer.pointer_move(*point)
        pointer.pointer_up().perform()


@contextmanager
def firefox():
    assert FIREFOX, "The console's tests need Firefox on PATH."
    with TemporaryDirectory() as folder:
        marionette = Marionette(
            port=0,
            app="fxdesktop",
            bin=FIREFOX,
            headless=True,
            prefs=PREFERENCES,
            workspace=folder,
            gecko_log=f"{folder}/firefox.log",
        )
        try:
            marionette.start_session({"acceptInsecureCerts": True})
            marionette.set_window_rect(width=1366, height=960)
            yield Firefox(marionette)
        finally:
            marionette.cleanup()
