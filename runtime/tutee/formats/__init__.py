"""Recordings and skills as files. Each reader's library is imported when it is first needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tutee.formats.joint_matching import check_units, match_joints
from tutee.formats.options import Arm, RecordingWarning
from tutee.formats.skill_file import SkillFile, read_skill, write_skill
from tutee.formats.writing import write_trajectory

if TYPE_CHECKING:
    from tutee.formats.reading import read_recordings, read_trajectories, read_trajectory
    from tutee.formats.recording import Recording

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


def __getattr__(name: str) -> Any:
    """Loads the readers only for those who use them, which the daemon does not."""
    if name not in __all__:
        raise AttributeError(f"module 'tutee.formats' has no attribute {name!r}")
    return getattr(import_module("tutee.formats.reading"), name)
