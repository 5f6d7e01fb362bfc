"""Builds the arm's layer."""

from dataclasses import dataclass

from tutee.planning import Planner
from tutee.service.arm.commands import ArmCommands
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.arm.gripper import Gripper
from tutee.service.arm.load import follow_grasps
from tutee.service.arm.moves import Moves
from tutee.service.arm.places import NamedPlaces
from tutee.service.arm.reaching import Reaching
from tutee.service.arm.simulation import Simulation
from tutee.service.arm.simulator_scene import SimulatorScene
from tutee.service.arm.streaming import Streaming
from tutee.service.arm.surroundings import Surroundings
from tutee.service.arm.touch import GuardedMoves
from tutee.service.core.names import Warnings
from tutee.service.core.wiring import Core
from tutee.world.scene import Obstacle


@dataclass(frozen=True)
class Arm:
    control: Control
    planner: Planner
    surroundings: Surroundings
    gripper: Gripper
    executor: Executor
    commands: ArmCommands
    places: NamedPlaces
    moves: Moves
    guarded_moves: GuardedMoves


def build(
    core: Core, control: Control, unstored_obstacles: dict[str, Obstacle], name_warnings: Warnings
) -> Arm:
    events, planner = core.events, Planner(control.robot, control.body)
    workspace = core.settings.workspace.for_robot(control.robot.simulated)
    surroundings = Surroundings(workspace, unstored_obstacles, core.storage, events)
    # The first listener to the ticks, so that the others see each tick's world.
    simulation = Simulation(control, planner.kinematics, surroundings, events)
    gripper = Gripper(control, events)
    executor = Executor(control, gripper, planner, surroundings, core.questions, events)
    follow_grasps(control, gripper, planner.collisions, surroundings, events)
    commands = ArmCommands(control, gripper, executor)
    places = NamedPlaces(control, planner, surroundings, core.storage, name_warnings)
    moves = Moves(executor, planner, places, events)
    guarded_moves = GuardedMoves(control, executor, planner)
    streaming = Streaming(control, executor, planner, surroundings, events)
    core.expose(
        surroundings,
        simulation,
        executor,
        executor.recent,
        commands,
        places,
        moves,
        guarded_moves,
        streaming,
    )
    core.expose(Reaching(executor, planner, surroundings))
    has_camera = core.settings.camera.simulated is not None
    core.expose(SimulatorScene(control, surroundings, events, has_camera))
    return Arm(
        control, planner, surroundings, gripper, executor, commands, places, moves, guarded_moves
    )
