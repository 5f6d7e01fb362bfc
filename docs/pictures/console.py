"""Takes the console's screenshots, on the built-in arm: `python -m docs.pictures.console`."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from tests.console.support import (
    LAPTOP,
    PHONE,
    Console,
    chromium,
    expect,
    open_item,
    open_tab,
    visit,
)
from tests.daemon import JOINTS, Daemon, smooth

HERE = Path(__file__).parent


def teach(daemon):
    random, time = np.random.default_rng(1), np.linspace(0, 3, 151)
    share = smooth(time / 3)[:, None]
    for skill, demos, turn in (("pour", 4, 1.45), ("stack the cups", 2, 1), ("wave", 1, 0.5)):
        start = np.array([-0.7, -0.85, 0.1, -0.75, 0, 0])
        for _ in range(demos):
            lift = np.array([0, 0.3, 0.25, 0.55, 0, 0]) + random.normal(0, 0.05, 6)
            end = np.array([turn, -0.2, 0.3, 0.1, 0, 0])
            positions = start + share * end + np.sin(np.pi * share) * lift
            daemon("demo.add", skill=skill, names=JOINTS, time=time, positions=positions)
    path = daemon("skill.preview", skill="pour")
    for name, (x, y, _), colour, size, symmetry in (
        ("jug", path["tool"][0], "blue", [0.08, 0.08, 0.1], 0),
        ("cup", path["tool"][-1], "yellow", [0.07, 0.07, 0.07], 0),
        ("tray", (0.72, -0.22, 0), "green", [0.2, 0.16, 0.04], 2),
    ):
        shape = {"size": size, "symmetry": symmetry, "hollow": True}
        looks = {"attributes": {"colour": colour}, "fixed": True}
        daemon("world.publish", name=name, pose=[x, y, 0], **shape, **looks)
    daemon("world.obstacle", name="vase", centre=[0.95, 0.05, 0.07], radius=0.07)
    daemon("robot.enable")
    daemon.run("robot.move", positions=path["positions"][len(path["positions"]) // 3])
    return path["positions"][-1]


def teach_task(daemon):
    """A simulated teacher sorts fruit."""
    random = np.random.default_rng(0)
    features, actions = ["size", "ripeness"], ["keep", "juice", "compost"]
    daemon("task.create", task="sort fruit", features=features, actions=actions)
    for size, ripeness in random.uniform(0, 1, (300, 2)):
        decided = daemon("task.decide", task="sort fruit", state=[size, ripeness])
        right = "compost" if ripeness > 0.72 else "keep" if size > 0.3 + ripeness / 2 else "juice"
        if decided["ask"] or decided["action"] != right:
            daemon("task.answer", task="sort fruit", action=right)


def shot(page):
    page.mouse.move(0, 0)
    page.wait_for_timeout(500)  # until no button is dimmed
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def save(image, name):
    image.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2).save(HERE / name, optimize=True)


def main():
    with Daemon() as daemon, Console(daemon) as console, chromium() as browser:
        goal = teach(daemon)
        teach_task(daemon)
        with visit(browser, console, **LAPTOP) as page:
            open_item(page, "pour")
            expect(page.get_by_text("Demonstration 4")).to_be_visible()
            page.mouse.move(300, 300)
            page.mouse.down()
            page.mouse.move(272, 300)  # round towards the front
            page.mouse.up()
            page.get_by_label("Timeline").fill("0.85")
            page.get_by_role("heading", name="pour").scroll_into_view_if_needed()
            save(shot(page), "console.png")
        with visit(browser, console, **PHONE, color_scheme="dark") as page:
            phones = []
            open_tab(page, "Tasks")
            open_item(page, "sort fruit")
            page.get_by_role("img", name="guess").scroll_into_view_if_needed()
            phones.append(shot(page))
            open_tab(page, "Scene")
            open_item(page, "tray")
            phones.append(shot(page))
            open_tab(page, "Skills")
            daemon("skill.play", skill="pour", goal=np.add(goal, [0.9, 0.3, 0, 0, 0, 0]))
            expect(page.locator(".question")).to_be_visible()
            phones.append(shot(page))
        width, height = phones[0].size
        sheet = Image.new("RGB", (3 * width + 48, height), "white")
        for i, phone in enumerate(reversed(phones)):
            sheet.paste(phone, (i * (width + 24), 0))
        save(sheet, "console-phone.png")


if __name__ == "__main__":
    main()
