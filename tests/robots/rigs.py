"""Each driver with its simulated robot, and the things that a person can do to that robot."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import msgpack
import numpy as np
import zmq

import tutee.robots
from tests.daemon import Daemon, wait_for
from tests.robots import namespace
from tests.robots.models import BESIDE_POST, write_fr3
from tests.robots.servo_bus import PER_RADIAN, ServoBus
from tutee import TuteeError

BUILTIN_URDF = Path(tutee.robots.__file__).with_name("builtin.urdf")
WALL = 0.1  # radians


class Rig:
    """As it stands, the built-in arm. A simulator's only link is its control process."""

    driver = "builtin"
    accuracy = 0.005  # radians
    senses_grip = can_obstruct = False

    def __init__(self, folder):
        self.folder = folder

    def settings(self):
        return {}

    @classmethod
    @contextmanager
    def running(cls, switched_on=True):
        """With the real daemon, whose client comes in over TCP with a key."""
        daemon = Daemon(sim=False, tcp=True)
        rig = cls(daemon.home)
        rig.daemon = daemon
        (daemon.home / "log").touch()
        try:
            table = {"driver": cls.driver, **rig.settings()}
            lines = (f"{key} = {json.dumps(value, default=str)}" for key, value in table.items())
            daemon.configure("\n".join(["[robot]", *lines]))
            with mock.patch.dict(os.environ, TUTEE_HOME=str(daemon.home)):
                values = json.loads(json.dumps(table, default=str))
                rig.kinematics = tutee.robots.make_driver(values).robot.kinematics()
            if switched_on:
                rig.switch_on()
            daemon.start()
            yield rig
        finally:
            daemon.end()
            rig.close()
            daemon.__exit__()

    def push(self, positions):
        """A hand leads the arm while it is guided."""
        self.daemon("sim.push", positions=positions)

    def let_go(self):
        pass

    def build_wall(self):
        """Puts a wall in the way of the first joint, a little below where that joint then is."""
        here = self.daemon.positions
        point = self.kinematics.forward(here - WALL * np.eye(len(here))[0])[:3]
        wall = {"point": point, "normal": self.kinematics.jacobian(here)[:3, 0]}
        self.daemon("sim.surfaces", surfaces=[{k: v.tolist() for k, v in wall.items()}])

    def remove_wall(self):
        self.daemon("sim.surfaces", surfaces=[])

    def carry(self, positions):
        """The arm is moved while it is disabled."""
        self.push(positions)

    def cut(self):
        control = self.daemon.status["processes"]["control"]
        os.kill(control, signal.SIGKILL)

    def switch_on(self):
        pass

    def mend(self):
        wait_for(lambda: self.daemon.state == "disabled")

    def close(self):
        pass

    def grip(self, opening):
        """Asks again if a starved simulator takes longer than the daemon waits."""
        while (result := self.daemon("robot.gripper", opening=opening))["grip"] == "moving":
            pass
        return result

    def enable_soon(self):
        def enabled():
            with suppress(TuteeError):
                return self.daemon("robot.enable")

        wait_for(enabled)

    def is_at(self, positions):
        return np.abs(self.daemon.positions - positions).max() < self.accuracy

    def assert_still(self):
        before = self.daemon.positions
        time.sleep(0.15)
        assert self.is_at(before)


class MujocoFr3(Rig):
    driver, senses_grip = "mujoco", True

    def settings(self):
        return {"model": write_fr3(self.folder, post=True).name, "publish": False}

    def build_wall(self):
        self.daemon.run("robot.move", positions=BESIDE_POST, speed=4)

    def remove_wall(self):
        self.daemon.run("robot.move", positions=[0, *BESIDE_POST[1:]], speed=4)


class Hardware(Rig):
    senses_grip = can_obstruct = True

    def mend(self):
        self.switch_on()


class So101(Hardware):
    driver, accuracy = "so101", 0.09  # it sags, and sags again from where it is enabled

    def settings(self):
        self.bus = ServoBus(self.folder)
        return {"port": self.bus.port, "calibration": self.bus.calibration}

    def push(self, positions):
        self.bus.move(positions)

    def carry(self, positions):
        for servo in self.bus.servos:
            servo._store("torque_enable", 0)  # as when the power has been off
        self.push(positions)

    def obstruct(self, has_object):
        self.bus.servos[5].blocked_at = 2600 * has_object

    def build_wall(self):
        self.bus.servos[0].blocked_at = self.bus.servos[0].steps - WALL * PER_RADIAN

    def remove_wall(self):
        self.bus.servos[0].blocked_at = 0

    def switch_on(self):
        self.bus.plug()

    def cut(self):
        self.bus.unplug()

    close = cut


class Bridged(Hardware):
    driver = "bridge"

    def settings(self):
        self.positions, self.opening = np.array([0.0, -0.3, 0.3, 0.0, 0.3, 0.0]), 1.0
        self.extra, self._thread, self._hand, self._object = {}, None, None, 0.0
        self.remove_wall()
        return {"socket": "arm.sock", "urdf": BUILTIN_URDF, "floats": True, "gripper": True}

    def push(self, positions):
        self._hand = np.array(positions)

    def let_go(self):
        self._hand = None

    def obstruct(self, has_object):
        self._object = 0.4 * has_object

    def build_wall(self):
        self._wall = self.positions[0] - WALL

    def remove_wall(self):
        self._wall = -np.inf

    def switch_on(self):
        self._is_on, self._thread = True, threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def cut(self):
        if self._thread:
            self._is_on = False
            self._thread.join()

    close = cut

    def _serve(self):
        with zmq.Context() as context, context.socket(zmq.DEALER) as link:
            link.conflate, link.linger = True, 0
            link.connect(f"ipc://{self.folder}/arm.sock")
            grip = "unknown"
            while self._is_on:
                state = {
                    "positions": self.positions.tolist(),
                    "effort": [2000 * max(self._wall - self.positions[0], 0.0), *[0] * 5],
                    "gripper": self.opening,
                    "grip": grip,
                }
                link.send(msgpack.packb(state | self.extra))
                if not link.poll(100):
                    continue
                command = msgpack.unpackb(link.recv())
                if command["mode"] in ("hold", "track"):
                    self.positions += 0.3 * (command["positions"] - self.positions)
                elif self._hand is not None:
                    self.positions = self._hand.copy()
                if command["gripper"] is not None:
                    self.opening = max(command["gripper"], self._object)
                    closed = "grasped" if self._object else "empty"
                    grip = closed if command["gripper"] < 0.1 else "unknown"


class Served(Hardware):
    """A robot that is simulated by a program of its own, in a network namespace."""

    def start_server(self):
        assert namespace.IS_INSIDE
        self.server = subprocess.Popen(
            [sys.executable, "-m", f"tests.robots.{self.driver}_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"ROS_LOG_DIR": str(self.folder)},
            text=True,
        )
        self.cut()

    def ask(self, *words):
        print(json.dumps(words), file=self.server.stdin, flush=True)
        return json.loads(self.server.stdout.readline())

    def build_wall(self):
        self.ask("set", "wall", self.daemon.positions[0] - WALL)

    def remove_wall(self):
        self.ask("set", "wall", -100)

    def stop_in_mid_stroke(self, goal, below):
        """Stops slowly closing fingers once they are under `below`. Returns where they end."""
        daemon = self.daemon
        self.slow_fingers(True)
        with daemon.remote("operator") as other, ThreadPoolExecutor() as thread:
            thread.submit(other.call, "robot.gripper", {"opening": goal})
            wait_for(lambda: daemon.status["robot"]["gripper"] < below)
            daemon("robot.stop")
        wait_for(lambda: daemon.status["robot"]["grip"] != "moving")
        self.slow_fingers(False)
        self.assert_still()
        return daemon.status["robot"]["gripper"]

    def switch_on(self):
        self.ask("plug", True)

    def cut(self):
        self.ask("plug", False)

    def close(self):
        self.server.kill()
        self.server.communicate()


class Franka(Served):
    driver, accuracy = "franka", 0.01

    def settings(self):
        self.start_server()
        return {"host": "127.0.0.1", "payload": 0.02, "collision_force": 33, "grip_force": 15}

    def push(self, positions):
        self.ask("push", list(positions))

    def let_go(self):
        self.ask("push", None)

    def carry(self, positions):
        self.ask("carry", list(positions))

    def obstruct(self, has_object):
        self.ask("obstruct", 0.05 * has_object)

    def slow_fingers(self, slowly):
        self.ask("slow_fingers", 0.02 if slowly else 0.1)


class Ros2(Served):
    driver = "ros2"

    def settings(self):
        self.start_server()
        gripper = {"gripper_joint": "finger", "gripper_range": [0.8, 0]}
        return gripper | {"gripper_controller": "gripper_controller", "effort": "external_torques"}

    def push(self, positions):
        self.ask("set", "hand", list(positions))

    def let_go(self):
        self.ask("set", "hand", None)

    def obstruct(self, has_object):
        self.ask("set", "finger_stop", 0.5 if has_object else 0.8)

    def slow_fingers(self, slowly):
        self.ask("set", "finger_speed", 0.15 if slowly else 2.0)


SERVED = {"franka": Franka, "ros2": Ros2}
RIGS = [SERVED[namespace.DRIVER]] if namespace.IS_INSIDE else [Rig, MujocoFr3, So101, Bridged]
