"""The demo without physics: the built-in arm is shown a wave, plays it, and asks."""

import math
import time
from typing import Any

from tutee.client import Client
from tutee.demo.running import heading, narrate, say


def motion_story(daemon: Client) -> None:
    status = daemon.call("daemon.status")
    home = status["robot"]["positions"]
    narrate(f"The arm starts {status['state']}. Nothing moves until someone enables it.")
    daemon.call("robot.enable")

    heading("Show it")
    for take, seconds in enumerate((1.6, 2.0, 1.8)):
        daemon.call("run.wait", run=daemon.call("robot.move", positions=home, speed=3)["run"])
        say(daemon, "again" if take else "start recording")
        narrate(f"A hand guides the arm through a wave, in {seconds:g} s.")
        _wave(daemon, home, seconds, reach=0.5 + 0.02 * take)
        say(daemon, "finish" if take else "call this wave")
    skill = daemon.call("skill.get", skill="wave")
    narrate(
        f"Three recordings became one {skill['model'].upper()} skill of {skill['duration']:.1f} s. "
        f"They differ by {skill['spread']:.3f} rad."
    )

    heading("Ask for it")
    _outcome(daemon, say(daemon, "do wave"))
    started = say(daemon, "do wave slower")
    time.sleep(2.5)
    say(daemon, "stop")
    _outcome(daemon, started)

    heading("When it is unsure, it asks")
    goal = [skill["goal"][0] + 0.6, *skill["goal"][1:]]
    narrate("A program asks for the wave with a goal far from any that was shown.")
    started = daemon.call("skill.play", skill="wave", goal=goal)
    print(f"  robot:   {daemon.call('question.list')[0]['text']}")
    say(daemon, "yes")
    _outcome(daemon, started)

    loop = daemon.call("daemon.status")["loop"]
    narrate(
        f"So far: {loop['ticks']} ticks at {loop['rate_hz']:g} Hz, {loop['missed']} missed, "
        f"each computed in {loop['compute_us']['p50']:.1f} µs at the median."
    )


def _outcome(daemon: Client, started: dict[str, Any]) -> None:
    daemon.call("run.wait", run=started["run"])
    run = daemon.call("run.get", run=started["run"])
    narrate(f"The run is {run['outcome']}, after {len(run['time'])} ticks.")


def _wave(daemon: Client, start: list[float], seconds: float, reach: float) -> None:
    began = time.monotonic()
    while (elapsed := time.monotonic() - began) < seconds + 0.2:
        share = (1 - math.cos(math.pi * min(elapsed / seconds, 1))) / 2
        lift = 0.3 * math.sin(math.pi * share)
        offsets = (reach * share, -lift, lift / 2, 0, 0.2 * math.sin(math.tau * share), 0)
        daemon.call("sim.push", positions=[a + b for a, b in zip(start, offsets, strict=True)])
        time.sleep(0.01)
