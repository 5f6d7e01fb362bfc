"""Other ways for the demo's scripted teacher to show a performance."""

from tests.daemon import wait_for
from tutee.demo.teacher import in_real_time


def joints_of(performance, kinematics, start):
    joints, errors = kinematics.follow(performance.poses, start)
    assert errors.max() < 2e-3, "the teacher's way is out of reach"
    return joints


def guide(daemon, performance, joints):
    """A simulated hand takes the arm through the performance, in real time."""
    daemon("robot.guide")
    opening = performance.gripper[0]
    for row in in_real_time(performance, linger=0.2):
        daemon("sim.push", positions=joints[row], seconds=5)
        if performance.gripper[row] != opening:
            daemon("robot.gripper", opening=(opening := float(performance.gripper[row])))
    daemon("sim.push", positions=joints[-1], seconds=0.01)
    daemon("robot.stop")
    wait_for(lambda: daemon.state == "holding")
