"""Writes the parts of a motion buffer, which are then concatenated. The layout is in the .pxd."""

import numpy as np


def header(double max_pace_rate, int leg_count):
    values = np.empty(sizeof(MotionHeader) // sizeof(double))
    cdef double[::1] view = values
    (<MotionHeader*>&view[0])[0] = MotionHeader(max_pace_rate=max_pace_rate, leg_count=leg_count)
    return values


def leg(start, joint_path, bend, program, bint is_pose, double speed, double handover):
    room = np.empty(sizeof(LegHeader) // sizeof(double))
    values = np.concatenate([room, start, joint_path, bend, program], axis=None)
    cdef double[::1] view = values
    (<LegHeader*>&view[0])[0] = LegHeader(
        size=len(values),
        is_pose=is_pose,
        speed=speed,
        handover=handover,
        joint_path_count=len(joint_path),
        bend_count=len(bend),
    )
    return values
