"""Commands for the SO-101: calibrating an arm, and leading the robot with a second one."""

import select
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tutee.cli.common import Connect, Force, Json, app, check_free, client, show
from tutee.cli.skills import finish_recording, taught_text
from tutee.client import Client
from tutee.errors import InputError, TuteeError

if TYPE_CHECKING:
    from tutee.robots.so101_servos import Servos

PERIOD = 0.01  # seconds between readings
CAUGHT_UP = 0.15  # radians between the two arms, under which leading begins


@app.command()
def calibrate(
    port: Annotated[
        str | None, typer.Option(help="Another arm's port, such as a leader's.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Where to keep that arm's calibration.")] = None,
    config: Annotated[Path | None, typer.Option(help="In place of tutee.toml.")] = None,
    force: Force = False,
) -> None:
    """Measure the joint ranges of an SO-101. The daemon must not be using it."""
    import msgspec

    if bool(port) != bool(file):
        raise InputError("Give both --port and --file, or neither to calibrate the robot itself.")
    if file:  # it may be the other arm's
        check_free(file, force)
    port, file = (port, file) if port and file else _configured_arm(config)
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent} to keep the calibration in.")
    with _servos(port) as servos:
        from tutee.robots import so101_calibration
        from tutee.robots.so101_calibration import NAMES

        offsets = servos.offsets()
        _ask("The arm will go limp. Hold it, or lay it down.")
        servos.release(servos.ids)
        servos.use_one_turn()
        _ask(
            "Put every joint in the middle of its range: upper arm upright, forearm level. Turn "
            "wrist_roll until the moving jaw is directly above the fixed one: that is its zero."
        )
        motors = so101_calibration.calibrate(servos.ids, _sweep(servos, offsets))
        text = msgspec.json.format(msgspec.json.encode(dict(zip(NAMES, motors, strict=True))))
        try:
            file.write_bytes(text + b"\n")
        except OSError as error:
            raise InputError(f"{file} cannot be written: {error.strerror}.") from None
        servos.store_calibration(motors)
    print(f"Calibrated. {file} holds the result.")


@app.command()
def lead(
    port: Annotated[str, typer.Argument(help="The leader arm's serial port.")],
    calibration: Annotated[Path, typer.Argument(help="The leader arm's calibration file.")],
    record: Annotated[str | None, typer.Option(help="Add the motion to this skill.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Make an SO-101 follow a leader arm. Enter or Ctrl-C ends it."""
    with client(connect) as daemon, _servos(port, calibration) as leader:
        from tutee.robots.so101_calibration import JOINTS

        robot = daemon.call("daemon.status")["robot"]
        if robot["joints"] != list(JOINTS):
            raise TuteeError(
                "unsupported", f"The {robot['model']} does not have a leader arm's joints."
            )
        leader.check_calibration()
        leader.use_one_turn()
        _follow(daemon, leader, robot["limits"], bool(record))
        if record:
            show(finish_recording(daemon, record), as_json, taught_text)


def _sweep(servos: "Servos", offsets: list[int]) -> Iterator[list[int]]:
    """The encoders' counts: first in the pose that was shown, and then until Enter is pressed."""

    def counts() -> list[int]:
        states = servos.wait_for_states()
        return [state.steps + offset for state, offset in zip(states, offsets, strict=True)]

    yield counts()
    print(
        "Take the gripper, and each joint but wrist_roll, to both its ends. Then press Enter.",
        file=sys.stderr,
    )
    while not _enter_pressed():
        yield counts()


def _follow(daemon: Client, leader: "Servos", limits: dict[str, Any], recording: bool) -> None:
    """The leader is one more client that streams targets, so every limit and check applies."""
    import numpy as np

    def target() -> dict[str, Any]:
        angles, opening = leader.pose(leader.wait_for_states())
        return {"positions": np.clip(angles, limits["lower"], limits["upper"]), "gripper": opening}

    def gap() -> float:
        here = daemon.call("daemon.status")["robot"]["positions"]
        return float(np.abs(target()["positions"] - here).max())

    try:
        if gap() > CAUGHT_UP:
            print("Hold the leader still: the robot is coming to its pose.", file=sys.stderr)
            _wait_until_done(daemon, daemon.call("robot.move", positions=target()["positions"]))
        leader.release(leader.ids)
        daemon.call("robot.gripper", opening=target()["gripper"])  # or that would be recorded
        stream = daemon.call("stream.start")
        if recording:
            daemon.call("record.start")
        print("Leading. Press Enter to finish.", file=sys.stderr, flush=True)
        try:
            with suppress(KeyboardInterrupt):
                _stream(daemon, stream["stream"], target)
        except TuteeError:
            _wait_until_done(daemon, stream)  # its reason says more
            raise
        finally:
            if recording:
                daemon.call("record.end")
    finally:
        daemon.call("robot.stop")


def _stream(daemon: Client, stream: str, target: Callable[[], dict[str, Any]]) -> None:
    was_blocked = False
    while not _enter_pressed():
        blocked = daemon.call("stream.target", stream=stream, **target())["blocked"]
        if blocked and not was_blocked:
            print(blocked, file=sys.stderr)
        was_blocked = bool(blocked)


def _wait_until_done(daemon: Client, started: dict[str, Any]) -> None:
    if (run := daemon.call("run.wait", run=started["run"]))["outcome"] != "done":
        raise TuteeError(run["outcome"], run["reason"])


@contextmanager
def _servos(port: str, calibration: Path | None = None) -> Iterator["Servos"]:
    from tutee.robots.driver import DriverError

    try:
        from tutee.robots.so101_calibration import read_calibration
        from tutee.robots.so101_servos import Servos
    except ImportError:
        raise InputError("This needs pyserial. Install tutee with its [so101] extra.") from None
    try:
        with closing(
            Servos(port, read_calibration(calibration) if calibration else None)
        ) as servos:
            yield servos
    except DriverError as error:
        raise TuteeError("fault", f"The arm cannot be used: {error}.") from None


def _configured_arm(config: Path | None) -> tuple[str, Path]:
    from tutee.config.settings import own_settings
    from tutee.robots.driver import locate

    robot = own_settings(config).robot
    if robot.get("driver") != "so101" or not {"port", "calibration"} <= robot.keys():
        raise InputError(
            "Only an SO-101 needs calibrating. Run `tutee configure so101` first, "
            "or give --port and --file.",
            "bad_config",
        )
    return str(robot["port"]), locate(str(robot["calibration"]))


def _ask(text: str) -> None:
    print(f"{text} Then press Enter.", file=sys.stderr, flush=True)
    if not sys.stdin.readline():
        raise typer.Abort


def _enter_pressed() -> bool:
    if pressed := bool(select.select([sys.stdin], [], [], PERIOD)[0]):
        sys.stdin.readline()
    return pressed
