"""feetech-cli's bus emulator behind a pty, with servos that lag, sag and stall."""

import json
import math
import os
import select
import threading
import time
import tty

from feetech_cli.simulator import SimulatedBus, SimulatedServo

NAMES = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
RANGES = ((760, 3340), (850, 3230), (880, 3100), (900, 3200), (0, 4095), (2030, 3480))
OFFSETS = (-1470, 157, 1391, -903, 12, 1120)
LAG = 0.08  # seconds; not quite what the driver assumes
SAG = (0, 20, 25, 5, 0, 0)  # steps
DUTY = 6  # thousandths for each step of error
PER_RADIAN = 4096 / math.tau


class Servo(SimulatedServo):
    def __init__(self, index):
        super().__init__(index + 1)
        offset = OFFSETS[index]
        self._store("homing_offset", abs(offset) + 2048 * (offset < 0))
        self._store("return_delay", 250)  # as from the factory
        self._store("phase", 0b1100)
        self.sag, self.blocked_at = SAG[index], 0  # it cannot go below that step
        self.turns = 0  # that it has counted, and reports while bit 4 of its phase is set
        self.put(sum(RANGES[index]) / 2)

    def put(self, steps):
        self.encoder = steps + self.homing_offset
        self._settle()

    def advance(self, dt):
        if self.get("torque_enable"):
            goal = max(self.get("goal_position") + self.sag, self.blocked_at)
            self.put(self.steps + (goal - self.steps) * dt / (LAG + dt))
            error = self.get("goal_position") - self.steps
            self._store("present_load", min(round(DUTY * abs(error)), 1000) + 1024 * (error > 0))

    @property
    def steps(self):
        return (self.encoder - self.homing_offset) % 4096

    def _settle(self):
        steps = round(self.steps) % 4096 + 4096 * self.turns * bool(self.get("phase") & 16)
        self._store("present_position", abs(steps) + 32768 * (steps < 0))


class ServoBus:
    """`port` is a link that comes and goes with the plug, like those in /dev/serial/by-id."""

    def __init__(self, folder, name="follower"):
        self.port, self.calibration = folder / name, folder / f"{name}.json"
        self.servos = [Servo(index) for index in range(6)]
        self.bus = SimulatedBus(self.servos)
        self.spoil = 0  # replies that are still to be corrupted
        self.replies = 0
        self._thread = None
        motors = {
            name: {
                "id": i + 1,
                "drive_mode": 0,
                "homing_offset": OFFSETS[i],
                "range_min": RANGES[i][0],
                "range_max": RANGES[i][1],
            }
            for i, name in enumerate(NAMES)
        }
        self.calibration.write_text(json.dumps(motors, indent=4))

    def plug(self):
        self._ends, self._plugged = os.openpty(), True
        tty.setraw(self._ends[1])
        self.port.symlink_to(os.ttyname(self._ends[1]))
        self._thread = threading.Thread(target=self._serve, args=self._ends[:1], daemon=True)
        self._thread.start()

    def unplug(self):
        if self._thread:
            self._plugged = False
            self._thread.join()
            self._thread = None
            self.port.unlink()
            for end in self._ends:
                os.close(end)

    def move(self, angles):
        """A hand moves the joints that are limp."""
        for servo, ends, angle in zip(self.servos, RANGES, angles, strict=False):
            if not servo.get("torque_enable"):
                servo.put(sum(ends) / 2 + angle * PER_RADIAN)

    def torques(self):
        return [servo.get("torque_enable") for servo in self.servos]

    def _serve(self, line):
        pending, before = b"", time.monotonic()
        while self._plugged:
            if select.select([line], [], [], 0.02)[0]:
                pending += os.read(line, 4096)
            now = time.monotonic()
            for servo in self.servos:
                servo.advance(now - before)
            before = now
            while len(pending) > 3 and len(pending) >= (size := pending[3] + 4):
                self.bus.write(pending[:size])
                pending, reply = pending[size:], bytearray(self.bus.read(4096))
                self.bus.tx_log.clear()
                if reply and self.spoil:
                    reply[20] ^= 0x04  # the second servo's position, by a quarter of a turn
                    self.spoil -= 1
                os.write(line, reply)
                self.replies += bool(reply)
