"""Three jobs that are shown three times and then run on a larger scene, all through the real
daemon, on a gantry in MuJoCo that grips loose cubes by friction. The camera, the machine and the
teacher are simulated, and no question may be asked."""

import numpy as np
import pytest

from benchmarks.harness import Figure
from tests.support.tabletop import SignalledMachine


def cubes(rng, count):
    spots = [(0.3 + 0.12 * (n % 4), -0.12 - 0.12 * (n // 4)) for n in rng.permutation(8)]
    return {f"cube_{n}": np.add(spots[n], rng.uniform(-0.01, 0.01, 2)) for n in range(count)}


def marks(rng, kind, count):
    return {
        f"{kind}_{n}": (0.3 + 0.13 * at, 0.2) for n, at in enumerate(rng.permutation(4)[:count])
    }


def piles(robot, places):
    return [int((np.hypot(*(robot.places[:, :2] - at).T) < 0.015).sum()) for at in places]


def shown_and_run(robot, name, scene, teach, sizes, size):
    for count in sizes:
        scene(count)
        robot("plan.begin", plan=name)
        teach(count)
        robot("plan.finish")
    assert not robot("question.list")
    laid = scene(size)
    return laid, robot.see_through(robot("macro.play", macro=name, speed=2))["achieved"]


def tending(robot, rng):
    def scene(count):
        robot.lay(tiles := marks(rng, "tile", 4) | {"mill": (0.5, 0.05)}, cubes(rng, count))
        return tiles

    def teach(count):
        for n in range(count):
            robot.move(f"cube_{n}", "mill", speed=2)
            robot.say("set the start signal")
            machine.wait()
            robot.move(f"cube_{n}", f"tile_{rng.choice([2 * n, 2 * n + 1])}", speed=2)

    with SignalledMachine(robot, "mill", seconds=1.5) as machine:
        tiles, achieved = shown_and_run(robot, "tend", scene, teach, (1, 2, 2), 3)
    is_each_once = sorted(machine.worked[5:]) == [f"cube_{n}" for n in range(3)]
    return achieved and is_each_once and sorted(piles(robot, tiles.values())) == [0, 0, 1, 1, 1]


def layers(robot, rng):
    def scene(count):
        robot.lay(slots := marks(rng, "slot", 2 + (count > 4)), cubes(rng, count))
        return slots

    def teach(count):
        tops = list(rng.permutation(["slot_0", "slot_1"]))
        for n in range(count):
            robot.move(f"cube_{n}", str(tops[n]), speed=2)
            tops.append(f"cube_{n}")

    slots, achieved = shown_and_run(robot, "pile up", scene, teach, (3, 4, 3), 7)
    return achieved and sorted(piles(robot, slots.values())) == [2, 2, 3]


def rows(robot, rng):
    def scene(count):
        robot.lay(
            {"mark": (corner := rng.uniform([0.3, 0.1], [0.4, 0.15]).tolist())}, cubes(rng, count)
        )
        return corner

    def teach(count):
        robot.move("cube_0", "mark", speed=2)
        for n in range(1, count):
            last, skill = (n - 1, "lay left") if n % 2 else (n - 2, "lay behind")
            robot.move(f"cube_{n}", f"cube_{last}", skill, speed=2)

    (x, y), achieved = shown_and_run(robot, "lay out", scene, teach, (3, 4, 3), 7)
    cells = [(x + 0.09 * (n // 2), y + 0.07 * (n % 2)) for n in range(7)]
    return achieved and piles(robot, cells) == [1] * 7


def figures(jobs=(tending, layers, rows)):
    pytest.importorskip("mujoco")
    from benchmarks.plans._gantry import Gantry

    with Gantry() as robot:
        done = [bool(job(robot, np.random.default_rng(1))) for job in jobs]
    detail = f"{sum(done)} of {len(done)} jobs"
    yield Figure("shown and completed with physics", 100 * np.mean(done), "%", 100, detail=detail)
