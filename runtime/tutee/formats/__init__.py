"""Recordings and skills as files. Each reader's library is imported when it is first needed."""

from tutee.formats.joint_matching import check_units, match_joints
from tutee.formats.options import Arm, RecordingWarning
from tutee.formats.reading import read_recordings, read_trajectories, read_trajectory
from tutee.formats.recording import Recording
from tutee.formats.skill_file import SkillFile, read_skill, write_skill
from tutee.formats.writing import write_trajectory

__all__ = [
    "Arm",
    "Recording",
    "RecordingWarning",
    "SkillFile",
    "check_units",
    "match_joints",
    "read_recordings",
    "read_skill",
    "read_trajectories",
    "read_trajectory",
    "write_skill",
    "write_trajectory",
]
