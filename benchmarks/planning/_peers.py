"""The Panda in MuJoCo, and OMPL over pin and coal."""

import time
from xml.etree import ElementTree

import mujoco
import numpy as np
from ompl import base, geometric, util

GEOM = mujoco.mjtGeom
EDGE_STEP = 0.01  # radians between checks; at 0.1, a fifth of the paths pass through obstacles
RANGE = 1.0  # radians that a tree grows at a time
PATIENCE = 5.0  # seconds of the processor


def mujoco_check_seconds(arm, obstacles, positions):
    """For all the positions, with the time that Python takes to make the calls left out."""
    spec = mujoco.MjSpec.from_file(str(arm.urdf))
    spec.compiler.fusestatic = False  # so that the SRDF's links can be named
    for pair in ElementTree.parse(arm.srdf).iter("disable_collisions"):
        spec.add_exclude(bodyname1=pair.get("link1"), bodyname2=pair.get("link2"))
    for obstacle in obstacles:
        if "size" in obstacle:
            kind, size = GEOM.mjGEOM_BOX, np.divide(obstacle["size"], 2)
        else:
            kind, size = GEOM.mjGEOM_CYLINDER, [obstacle["radius"], obstacle["length"] / 2, 0]
        spec.worldbody.add_geom(
            type=kind, size=size, pos=obstacle["centre"], quat=obstacle["rotation"]
        )
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MULTICCD)  # one contact is enough
    nothing = mujoco.MjModel.from_xml_string("<mujoco/>")

    def seconds(model):
        data = mujoco.MjData(model)
        qpos = data.qpos if model.nq else np.zeros(positions.shape[1])
        began = time.process_time()
        for row in positions:
            qpos[:] = row
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
        return time.process_time() - began

    with_arm, without = (min(map(seconds, [model] * 3)) for model in (spec.compile(), nothing))
    return with_arm - without


def ompl_route(oracle, start, goal):
    """RRT-Connect and one pass of shortcuts. The waypoints or None, and the processor's seconds."""
    util.setLogLevel(util.LOG_ERROR)
    count = len(start)
    space, bounds = base.RealVectorStateSpace(count), base.RealVectorBounds(count)
    bounds.low, bounds.high = oracle.lower.tolist(), oracle.upper.tolist()
    space.setBounds(bounds)
    setup = geometric.SimpleSetup(space)
    collides = oracle.checker()
    setup.setStateValidityChecker(lambda state: not collides(np.array(state[:count])))
    information = setup.getSpaceInformation()
    information.setStateValidityCheckingResolution(EDGE_STEP / space.getMaximumExtent())
    ends = information.allocState(), information.allocState()
    ends[0][:count], ends[1][:count] = start, goal
    setup.setStartAndGoalStates(*ends)
    planner = geometric.RRTConnect(information)
    planner.setRange(RANGE)
    setup.setPlanner(planner)
    setup.setup()
    began = time.process_time()
    setup.solve(base.PlannerTerminationCondition(lambda: time.process_time() > began + PATIENCE))
    if not setup.haveExactSolutionPath():
        return None, time.process_time() - began
    path, simplifier = setup.getSolutionPath(), geometric.PathSimplifier(information)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path)
    simplifier.reduceVertices(path)
    seconds = time.process_time() - began
    return np.array([state[:count] for state in path.getStates()]), seconds
