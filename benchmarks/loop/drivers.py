"""Each driver's whole tick in mid-motion: its reading, the checks, the loop, and its command.

Each connects to its simulator. Its I/O is then replaced by calls that return at once with data that
the simulator really sent. For MuJoCo that is the physics step. Ticks are timed one by one, and some
do extra work in turn, so a figure is the mean over a cycle of 40 ticks of each one's median.
"""

import json
import signal
import tempfile
import time
from contextlib import closing
from itertools import cycle, repeat
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import msgpack
import numpy as np

from benchmarks.harness import Figure
from tests.daemon import wait_for
from tests.robots import namespace, rigs
from tests.robots.stepper import Stepper
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import State

CYCLE, CYCLES = 40, 100


def mujoco(driver, rig):
    return mock.patch.multiple("mujoco", mj_step=lambda *_: None)


def so101(driver, rig):
    bus = driver._servos.bus
    read, replies = bus._port.read, []
    with mock.patch.object(bus._port, "read", lambda n: replies.append(read(n)) or replies[-1]):
        driver._servos.wait_for_states()
    port = SimpleNamespace(read=lambda _: replies[-1], write=id, reset_input_buffer=int)
    return mock.patch.object(bus, "_port", port)


def bridge(driver, rig):
    state = msgpack.packb({"positions": rig.positions.tolist(), "gripper": 1.0, "grip": "unknown"})
    waiting = cycle([True, False])
    socket = SimpleNamespace(
        poll=lambda _: next(waiting),
        recv_multipart=repeat([driver._program, state]).__next__,
        send_multipart=id,
    )
    return mock.patch.multiple(driver, _socket=socket, _wait_if_overdue=lambda: None)


def franka(driver, rig):
    state = driver._arm.read_once()
    control = SimpleNamespace(readOnce=repeat((state, None)).__next__, writeOnce=id)
    driver._arm = SimpleNamespace(read_once=lambda: state, start_torque_control=lambda: control)
    quiet = SimpleNamespace(select=lambda *_: ([], [], []))
    return mock.patch.multiple("tutee.robots.franka_hand", select=quiet, STATE_TIMEOUT=np.inf)


def ros2(driver, rig):
    states = {}
    while len(states) < 2:  # the arm's and the gripper's
        states |= {len(state.name): state for state in driver._states()}
    for state in states.values():
        state.header.stamp.sec = state.header.stamp.nanosec = 0  # or they would count as repeats
    driver._controllers = [each._replace(publish=id) for each in driver._controllers]
    effort = wait_for(lambda: list(driver._effort._messages()))[-1:]
    driver._effort._messages = lambda: effort
    return mock.patch.object(driver, "_states", states.values)


WITHOUT_IO = {
    rigs.MujocoFr3: mujoco,
    rigs.So101: so101,
    rigs.Bridged: bridge,
    rigs.Franka: franka,
    rigs.Ros2: ros2,
}


def cycle_of_ticks(arm):
    """Microseconds. The move is so small that an arm that does not follow is not seen as held."""
    wait_for(lambda: arm.order(Opcode.ENABLE))
    arm.order(Opcode.GRIP, 1)
    seconds = 2 * CYCLE * CYCLES / arm.robot.rate_hz
    assert arm.move(arm.commanded[-1] + 0.005, speed=0.05 / seconds)
    tick, loop, clock, check = arm.driver.run_tick, arm.loop, arm.clock, arm.check
    times = np.zeros((CYCLES, CYCLE))
    for row in times:
        arm.link.beat()
        for index in range(CYCLE):
            began = time.perf_counter_ns()
            tick(loop, clock, check)
            row[index] = time.perf_counter_ns() - began
    assert arm.loop.state == State.MOVING
    return (np.median(times, axis=0) / 1000).tolist()


def measure(rig_class):
    with tempfile.TemporaryDirectory() as folder, closing(rig_class(Path(folder))) as rig:
        table = json.loads(json.dumps(rig.settings(), default=str))
        rig.switch_on()
        with mock.patch.dict("os.environ", TUTEE_HOME=folder):
            arm = Stepper(driver=rig.driver, **table)
        with closing(arm.driver), WITHOUT_IO[rig_class](arm.driver, rig):
            if isinstance(rig, rigs.Served):  # the simulator must not compete for the processor
                rig.server.send_signal(signal.SIGSTOP)
            else:
                rig.close()
            return cycle_of_ticks(arm)


def figures():
    for rig in WITHOUT_IO:
        if issubclass(rig, rigs.Served):
            ticks = json.loads(namespace.run_inside(rig.driver, __name__).splitlines()[-1])
        else:
            ticks = measure(rig)
        target = 10 if rig is rigs.Franka else None
        detail = f"the slowest of the cycle {max(ticks):.3g} µs"
        yield Figure(rig.driver, np.mean(ticks), " µs", at_most=target, detail=detail)


if __name__ == "__main__":
    print(json.dumps(measure(rigs.SERVED[namespace.DRIVER])))
