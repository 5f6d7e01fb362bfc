"""franky-sim as a program, with what it lacks: a hand, a wall, external torque and reflexes.

Each line of input calls a method of `Bench`, and is answered by a line of output.
"""

import select
import time

import numpy as np
from franky_sim import SimulationServer, mujoco_simulator
from franky_sim import franka_robot_protocol as protocol
from franky_sim.franka_robot_server import FrankaRobotServer

from tests.robots.models import drop_looks
from tests.robots.namespace import claim_processor, serve

HAND_SPRINGS = np.array([800, 800, 800, 800, 150, 150, 100])
STOP_REJECTED = 1  # StopMove's kCommandNotPossibleRejected, as in a reflex


class Bench:
    def __init__(self, sim, robot, server):
        self.sim, self.robot, self.server = sim, robot, server
        self.link = server.robot_servers[0]
        self.plugged, self.mode, self.hand = True, None, None
        self.wall, self._external = -100, np.zeros(7)  # the first joint's least angle
        self.told, self.torque_step = {}, 0.0
        self._torque, self._controlled = np.zeros(7), False
        sim.register_pre_step_callback(self._pull)

        state = FrankaRobotServer.robot_state.fget
        FrankaRobotServer.robot_state = property(lambda link: self._hindered(state(link)))
        self._watch(protocol.SetCollisionBehaviorCommand, self._note_thresholds)
        self._watch(protocol.AutomaticErrorRecoveryCommand, self._recover)
        stop = protocol.StopMoveCommand.handle
        protocol.StopMoveCommand.handle = lambda command, link: (
            command.reply(STOP_REJECTED) if self.mode else stop(command, link)
        )

    def push(self, positions):
        self.hand = positions

    def set(self, name, value):
        setattr(self, name, value)

    def carry(self, positions):
        """As with the buttons on the wrist, which work while nothing controls the arm."""
        self.sim.data.qpos[:7] = positions
        self.link._reset_state()

    def slow_fingers(self, speed):
        mujoco_simulator.FRANKA_HAND_VELOCITY_LIMIT = speed

    def obstruct(self, width):
        self.sim.model.jnt_range[7:9, 0] = width / 2

    def hinder(self, mode):
        """A reflex, or the stop button; None releases the button."""
        self.mode = mode and protocol.RobotMode[mode]
        if mode and (motion := self.link.current_motion_id):
            self.link.stop_motion(send_preemption_signal=False)
            self.link.reset_current_motion_id()
            status = protocol.MoveStatus[
                "kReflexAborted" if "Reflex" in mode else "kEmergencyAborted"
            ]
            protocol.BaseCommand.send_response(
                self.link._tcp_socket, protocol.RobotCommand.kMove, motion, status
            )

    def plug(self, plugged):
        if plugged:
            self.link = FrankaRobotServer(self.robot, ["127.0.0.1"])
            self.link.init()
            self.server.robot_servers[0] = self.link
        else:
            self.link.gripper_server.reset_state()
            self.link.reset_state()
            self.link.cleanup()
        self.plugged = plugged

    def facts(self):
        return self.told | {
            "payload": self.robot.m_load,
            "force": self.robot._hand_goal_force,
            "torque_step": self.torque_step,
            "controlled": bool(self.link.current_motion_id),
            "tool": self.robot.state.O_T_EE,
        }

    def step(self):
        began = time.monotonic()
        # A starved test machine slows this robot down, where a real one would stop.
        if self.link.current_motion_id:
            select.select([self.link._FrankaServer__udp_socket], [], [], 0.05)
        self.server.run_once(realtime=False)
        torque = np.array(
            self.robot._tracked_state_components["tau_J_d"]._TrackedStateComponent__value
        )
        if self.link.current_motion_id and self._controlled:
            self.torque_step = max(self.torque_step, np.abs(torque - self._torque).max())
        self._torque, self._controlled = torque, bool(self.link.current_motion_id)
        time.sleep(max(0.0001, began + 0.00095 - time.monotonic()))  # others must run too

    def _pull(self, sim):
        self._external[:] = 0
        self._external[0] = 5000 * max(self.wall - sim.data.qpos[0], 0)
        if self.hand:
            error = self.hand - sim.data.qpos[:7] - 0.06 * sim.data.qvel[:7]
            self._external += HAND_SPRINGS * error
        sim.data.qfrc_applied[:7] += self._external

    def _hindered(self, state):
        # libfranka's robot_state.h: the measured torque less the model's, so the opposite of ours.
        state = state.replace(tau_ext_hat_filtered=tuple(-self._external))
        if self.mode == protocol.RobotMode.kReflex:
            state = state.replace(reflex_reason=tuple(i == 7 for i in range(41)))
        return state.replace(robot_mode=self.mode) if self.mode else state

    def _note_thresholds(self, command):
        self.told["thresholds"] = repr(command)

    def _recover(self, _):
        if self.mode == protocol.RobotMode.kReflex:
            self.mode = None

    @staticmethod
    def _watch(kind, watcher):
        handle = kind.handle
        kind.handle = lambda command, link: (watcher(command), handle(command, link))


def main():
    mujoco_simulator.FRANKA_HAND_VELOCITY_LIMIT = 0.1  # as the real Hand's
    with mujoco_simulator.MujocoSimulator() as sim:
        robot = sim.add_robot(initial_hand_width=0.08)
        drop_looks(sim.scene)
        with SimulationServer(sim, ["127.0.0.1"]) as server:
            bench = Bench(sim, robot, server)
            claim_processor()
            serve(bench)


if __name__ == "__main__":
    main()
