"""Motion skills learned from demonstrations. The library needs no daemon."""

from tutee.motion.alignment import align
from tutee.motion.cleaning import clean, trim_idle
from tutee.motion.dmp import DmpSkill
from tutee.motion.dynamical_system import DsSkill
from tutee.motion.fitting import fit
from tutee.motion.gmr import GmrSkill
from tutee.motion.hmm import HmmSkill
from tutee.motion.interactions import Interaction, interactions
from tutee.motion.jumps import repair_jumps
from tutee.motion.mixture import Mixture, fit_mixture
from tutee.motion.plotting import plot
from tutee.motion.program import follow, reach, roll_out, start_controller
from tutee.motion.recognition import Recogniser, Recognition, recognise
from tutee.motion.rhythmic import RhythmicSkill
from tutee.motion.segmentation import MotionSegment, segment
from tutee.motion.skill import MODELS, Skill
from tutee.motion.skill_record import FitReport, Lesson, SetAside
from tutee.motion.tracks import ObjectShape
from tutee.motion.trajectory import POSE_NAMES, Trajectory

__all__ = [
    "MODELS",
    "POSE_NAMES",
    "DmpSkill",
    "DsSkill",
    "FitReport",
    "GmrSkill",
    "HmmSkill",
    "Interaction",
    "Lesson",
    "Mixture",
    "MotionSegment",
    "ObjectShape",
    "Recogniser",
    "Recognition",
    "RhythmicSkill",
    "SetAside",
    "Skill",
    "Trajectory",
    "align",
    "clean",
    "fit",
    "fit_mixture",
    "follow",
    "interactions",
    "plot",
    "reach",
    "recognise",
    "repair_jumps",
    "roll_out",
    "segment",
    "start_controller",
    "trim_idle",
]
