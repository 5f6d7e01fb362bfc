"""The real console and a headless Chromium, for tests, benchmarks and pictures."""

import asyncio
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import aiohttp
import numpy as np
from playwright.sync_api import expect, sync_playwright

from tests.daemon import TUTEE, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAPTOP = {"viewport": {"width": 1280, "height": 760}}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
BLANK = "about:blank"
PATIENCE = 30_000  # milliseconds
# A click that the page refuses does not bubble up to the window.
COUNT_CLICKS = "window.clicks = 0; addEventListener('click', () => window.clicks++)"
# The press guard's 0.8 s pass at once, unless `within_half_a_second` holds them. No notice fades.
ADJUST_TIMERS = """{
    const [original, delays] = [setTimeout, { 800: 20, 7000: 1e9 }];
    window.setTimeout = (callback, delay) => original(callback, delays[delay] ?? delay);
}"""
PREPARE = f"{COUNT_CLICKS}; {ADJUST_TIMERS}"
HOLD_TIMERS = """(longest) => {
    const original = setTimeout;
    window.releaseTimers = () => (window.setTimeout = original);
    window.setTimeout = (callback, delay) => {
        if (!(delay > longest)) return original(callback, delay);
        const fire = () => setTimeout === original && (clearInterval(id), callback());
        const id = setInterval(fire, delay);
        return id;
    };
}"""

expect.set_options(timeout=PATIENCE)


class Console:
    """`tutee console`, which must end cleanly and never write its token to the log."""

    def __init__(self, daemon, *options, **environment):
        self.process = subprocess.Popen(
            [*TUTEE, "console", "--port", "0", *map(str, options)],
            env=daemon.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        line = self.process.stdout.readline()
        found = re.search(r"((https?://\S+:(\d+))/\?token=(\S+))", line)
        assert found, self.process.communicate()[1]
        self.link, self.origin, self.port, self.token = found.groups()
        self.base = f"{self.origin}/{self.token}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        log = "".join(self.process.communicate(timeout=30))
        assert self.process.returncode == 0, log
        assert "Traceback" not in log, log
        assert self.token not in log


def in_session(work):
    """In a thread, because Playwright has an event loop running in this one."""

    async def run():
        async with aiohttp.ClientSession() as session:
            return await work(session)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield browser
        browser.close()


class Window(ExitStack):
    """Keeps a page for each device, since a new one costs far more than loading it again."""

    def __init__(self, browser):
        super().__init__()
        self._browser, self._pages, self._errors = browser, {}, []

    def load(self, link, device):
        if (key := repr(device)) not in self._pages:
            self._pages[key] = self._open(device)
        page = self._pages[key]
        for other in self._pages.values():
            if other is not page and other.url != BLANK:
                other.goto(BLANK)
        if page.viewport_size != device["viewport"]:
            page.set_viewport_size(device["viewport"])
        page.goto(link)
        return page

    @contextmanager
    def visit(self, console, device):
        """A page that is live, and that must raise no error and keep to its security policy."""
        page = self.load(console.link, device)
        self._errors.clear()
        expect(page.locator("#tool")).to_be_visible()
        yield page
        assert not self._errors, self._errors

    def _open(self, device):
        context = self._browser.new_context(**device, ignore_https_errors=True)
        page = self.enter_context(context).new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self._errors.append(error.stack))
        page.on("console", lambda line: "Policy" in line.text and self._errors.append(line.text))
        page.add_init_script(PREPARE)
        return page


@contextmanager
def visit(browser, console, **device):
    with Window(browser) as window, window.visit(console, device or LAPTOP) as page:
        yield page


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def click(target):
    """Until the page takes it, as the layout may shift under any one try. Waits for the reply."""
    page = target.page
    before = page.evaluate("clicks")
    wait_for(lambda: target.click() or page.evaluate("clicks") > before)
    wait_for_replies(page)


def press(within, name):
    click(button(within, name))


def wait_for_replies(page):
    expect(page.locator("[aria-busy]")).to_have_count(0)


def open_tab(page, title):
    click(page.get_by_role("tab", name=title))


def open_item(page, name):
    """From the list that is shown."""
    click(page.locator(".entry").get_by_text(name, exact=True))
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def unfold(page, title):
    click(page.locator("summary", has_text=title))


def fill_in(page, values):
    """Text by the label of its field."""
    for label, value in values.items():
        page.get_by_label(label, exact=True).fill(value)


def expect_state(page, state):
    expect(page.locator("#state")).to_have_text(state)


def skills(robot):
    return {each["skill"] for each in robot("skill.list")}


@contextmanager
def stopping(page):
    """A stop goes two ways. This waits for the slower, which would stop what the test does next."""
    with page.expect_response(re.compile(r"/stop\?")):
        yield


@contextmanager
def within_half_a_second(page):
    """However slow the machine is, the page's timers of more than 0.5 s do not run out."""
    page.evaluate(HOLD_TIMERS, 500)
    try:
        yield
    finally:
        page.evaluate("() => { releaseTimers() }")


def centre(target):
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def aim(target):
    """The centre of a button, once the page is at rest."""
    target.click(trial=True)
    expect(target.page.locator("[aria-disabled]")).to_have_count(0)
    return centre(target)


def ask(robot, task, actions=("keep", "drop")):
    """Opens a question of a new task."""
    robot("task.create", task=task, features=["size"], actions=actions)
    return robot("task.decide", task=task, state=[0.5])["question"]


def start_moving(robot):
    """A run that goes on until it is stopped."""
    goal = robot.positions + np.eye(6)[0] * 3
    started = robot("robot.move", positions=goal, speed=0.02)
    wait_for(lambda: robot.state == "moving")
    return started
