import importlib.util

import pytest

from tests.daemon import Daemon
from tests.robots import namespace


@pytest.mark.skipif(bool(importlib.util.find_spec("rclpy")), reason="ROS is sourced here")
def test_without_ros_the_doctor_says_to_source_it():
    daemon = Daemon(sim=False)
    (daemon.home / "log").touch()
    (daemon.home / "tutee.toml").unlink()
    try:
        assert daemon.cli("configure", "ros2").returncode == 0
        assert "setup.bash" in " ".join(daemon.cli("doctor", "--only", "driver").stdout.split())
    finally:
        daemon.__exit__()


@pytest.mark.timeout(600)
def test_against_a_simulated_arm_behind_rclpy_and_dds_in_a_network_of_its_own():
    namespace.run_cases("ros2")
