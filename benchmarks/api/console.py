"""The console in headless Chromium, which draws without a GPU, beside the daemon."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.api.start import SKILLS, fill
from benchmarks.harness import Figure
from tests.console.support import Console, chromium, expect, visit
from tests.daemon import HOME_POSE, Daemon, sweep, wait_for
from tests.robots.models import write_fr3

SECONDS = 4
OBJECTS = 100

PAINTED = "performance.getEntriesByName('first-contentful-paint')[0]?.startTime"
# Pictures in which the tool has moved: one that repeats the last does not count.
FRAMES = """async (seconds) => {
    let frames = 0;
    const tool = document.querySelector("#tool");
    new MutationObserver(() => frames++).observe(tool, {attributeFilter: ["style"]});
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    return frames / seconds;
}"""
SEARCH = """async () => {
    const [box, began] = [document.querySelector("[type=search]"), performance.now()];
    box.value = "skill 1";
    box.dispatchEvent(new Event("input"));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - began;
}"""
# Until the arm is drawn and the skills are listed.
READY = """new MutationObserver(() => {
    if (document.querySelector("#tool:not([hidden])") && document.querySelector(".entry")) {
        window.ready ??= performance.now();
    }
}).observe(document, {subtree: true, childList: true, attributes: true})"""


def while_moving(daemon, work):
    """What `work` returns, and the share of ticks that the loop missed meanwhile."""
    daemon.under_way("robot.move", positions=HOME_POSE + np.eye(6)[0] * 6, speed=0.3)
    before, result, after = daemon.status["loop"], work(), daemon.status["loop"]
    daemon("robot.stop")
    daemon.run("robot.move", positions=HOME_POSE, speed=3)
    return result, (after["missed"] - before["missed"]) / (after["ticks"] - before["ticks"])


def crowd(daemon):
    """Boxes, cylinders and open boxes on the floor, in several colours."""
    for number, (row, column) in enumerate(np.ndindex(10, OBJECTS // 10)):
        daemon(
            "world.publish",
            name=f"thing {number}",
            pose=[0.25 + 0.08 * row, 0.08 * column - 0.36, 0],
            size=[0.05, 0.05, 0.04],
            symmetry=number % 2,
            hollow=number % 5 == 0,
            attributes={"colour": ("red", "green", "blue")[number % 3]},
            fixed=True,
        )


def stop_delay(daemon, page):
    """From the key to the first tick of braking. Both clocks are this machine's monotonic one."""
    started = daemon.under_way("robot.move", positions=daemon.positions + np.eye(6)[0])
    pressed = time.monotonic()
    page.keyboard.press("Escape")
    return daemon.finish(started)["braked_at"] - pressed


def frames_of_a_mesh_arm():
    with TemporaryDirectory() as folder:
        config = f'[robot]\ndriver = "mujoco"\nmodel = "{write_fr3(Path(folder))}"'
        with Daemon(config, sim=False) as daemon, Console(daemon) as console, chromium() as browser:
            daemon("robot.enable")
            crowd(daemon)
            with visit(browser, console) as page:
                goal = daemon.positions + 2.5 * np.eye(7)[0]
                daemon.under_way("robot.move", positions=goal, speed=0.2)
                return page.evaluate(FRAMES, SECONDS)


def figures():
    with Daemon("[speech]\nenabled = false") as daemon:
        fill(daemon, SKILLS)
        daemon.start()
        for seconds in (2.5, 3.5):  # so that the skill on show has a spread to draw
            daemon("demo.add", skill="first", **sweep(seconds, start=HOME_POSE + seconds / 100))
        daemon("robot.enable")
        crowd(daemon)
        _, alone = while_moving(daemon, lambda: time.sleep(SECONDS))
        with Console(daemon) as console, chromium() as browser, visit(browser, console) as page:
            page.add_init_script(READY)
            paints, readies, devtools = [], [], page.context.new_cdp_session(page)
            for _ in range(5):
                devtools.send("Network.clearBrowserCache")
                page.reload()
                expect(page.locator(".entry").first).to_be_visible()
                paints.append(wait_for(lambda: page.evaluate(PAINTED)))
                readies.append(wait_for(lambda: page.evaluate("window.ready")))
            yield Figure("console: first paint", statistics.median(paints), " ms", at_most=1000)
            name = f"console: arm drawn and {SKILLS:,} skills listed"
            yield Figure(name, statistics.median(readies), " ms", at_most=1000)
            name = f"console: search among {SKILLS:,} skills"
            yield Figure(name, page.evaluate(SEARCH), " ms", at_most=100)

            page.locator(".entry").first.click()
            server = psutil.Process(console.process.pid)

            def watch():
                server.cpu_percent()
                return page.evaluate(FRAMES, SECONDS), server.cpu_percent()

            (frames, load), watched = while_moving(daemon, watch)
            name = f"console: frames a second of a moving arm among {OBJECTS} objects"
            yield Figure(name, frames, at_least=30)
            yield Figure("console: its server's share of a core", load, "%")
            detail = f"{watched:.2%} with the page open; {alone:.2%} without"
            name = "console: more ticks missed"
            yield Figure(name, 100 * (watched - alone), "%", at_most=0.1, detail=detail)
            delay = statistics.median(stop_delay(daemon, page) for _ in range(5))
            yield Figure("console: from the Stop key to braking", 1000 * delay, " ms")
    yield Figure("console: frames a second, of a MuJoCo FR3", frames_of_a_mesh_arm(), at_least=30)
