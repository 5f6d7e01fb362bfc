"""Contacts that the force limit must handle, on the arms of contact_arms.py."""

import time
from contextlib import suppress

import numpy as np

from tests.support.contact_arms import TIP, ContactArm, InLockstep, surface
from tutee import TuteeError
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import State
from tutee.service.arm.landing import landing_pace

DOWN = np.array([0, 0, -1.0])
FACING_BACK = (np.pi / 2, 0, 0)  # of a slab that stops motion along y


def nudge(loop, offset, speed=1.0, carries=False):
    here = loop.commanded[-1]
    goal = loop.planner.kinematics.forward(here) + np.r_[offset, 0, 0, 0, 0]
    plan = loop.load(loop.planner.move_tool(here, goal, speed))
    pace = landing_pace(plan, loop.planner)[1] if carries else 1
    assert loop.order(Opcode.PLAY, values=[min(pace, plan.fastest)])


def over_table(design, stiffness, gap=0.004, scene="", **limits):
    table = surface(stiffness, design.place + gap * DOWN, (0.1, 0.1, 0.02))
    return InLockstep(ContactArm(design, table + scene), **limits)


def steer(loop, offset, speed):
    """Leads an open stream on by an offset of the tool, at so many m/s."""
    start = loop.commanded[-1]
    goal = loop.arm.solve(loop.planner.kinematics.forward(start)[:3] + offset)
    ticks = round(0.01 / loop.dt)
    for share in np.linspace(0, 1, round(np.linalg.norm(offset) / speed / (ticks * loop.dt)) + 1):
        loop.link.order(Opcode.RETARGET, values=(start + share * (goal - start)).tolist())
        if loop.run(ticks)["state"] != State.MOVING:
            break


def stream_down(daemon, speed):
    """Teleoperates at so many m/s until the run ends, and gives the run."""
    opened = daemon("stream.start", timeout=1)
    with suppress(TuteeError):
        while True:
            daemon("stream.target", stream=opened["stream"], velocity=(speed * DOWN).tolist())
            time.sleep(0.02)
    return daemon.finish(opened)


def touch(loop, force, distance=0.15):
    here = loop.commanded[-1]
    goal = loop.planner.kinematics.forward(here) + np.r_[distance * DOWN, 0, 0, 0, 0]
    loop.load(loop.planner.move_tool(here, goal))
    assert loop.order(Opcode.PLAY, values=[1, force, *DOWN])
    return loop.run_to_rest()[1]


def against_post(design, link, share=1.0, speed=0.3, stiffness=2e4, **limits):
    """The base turns, until a post meets a link at some share of its length."""
    data = ContactArm(design).data
    start, end = (data.body(f"link{each}").xpos for each in (link, link + 1))
    turn = data.qpos[0]
    place = start + share * (end - start) + 0.043 * np.array([-np.sin(turn), np.cos(turn), 0])
    post = surface(stiffness, place, (0.02, 0.02, 0.01), euler=(np.pi / 2, turn, 0))
    loop = InLockstep(ContactArm(design, post), **limits)
    loop.move(loop.commanded[-1] + 0.25 * np.eye(loop.joints)[0], speed)
    loop.run_to_rest()
    return loop


def sliding_into_wall(design, stiffness, force, speed=0.04):
    """A stream that presses on a table, and slides along it."""
    wall = surface(75e3, design.place + np.array([0, 0.025, 0.02]), (0.02,) * 3, euler=FACING_BACK)
    loop = over_table(design, stiffness, 0.001, wall)
    touch(loop, force)
    loop.stream(patience=0.25)
    steer(loop, np.array([0, 0.06, 0]), speed)
    loop.run_to_rest()
    return loop


def putting_down(design, mass, early, speed=1.0, height=0.08, stiffness=75e3):
    """Picks a box up from one table, and puts it on another that is so many metres higher."""
    x, y, z = design.place
    box = f'<freejoint/><geom type="box" size="0.02 0.02 0.02" mass="{mass}"/>'
    scene = f'<body name="object" pos="{x} {y} {z - 0.02}">{box}</body>'
    for across, higher in ((0, 0), (0.07, early)):
        scene += surface(stiffness, (x, y + across, z - 0.04 + higher), (0.03, 0.03, 0.01))
    tool = TIP.replace("mass", 'contype="0" mass')
    loop = InLockstep(ContactArm(design, scene, tool, gripper=True))
    loop.order(Opcode.GRIP, 0)
    loop.run(round(0.25 / loop.dt))
    for offset, pace in (([0, 0, height], 2), ([0, 0.07, 0], 2), ([0, 0, -height], speed)):
        nudge(loop, offset, pace, carries=early < 0.01)
        loop.run_to_rest()
    return loop
