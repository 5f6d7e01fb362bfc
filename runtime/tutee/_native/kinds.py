"""Every kind of controller. A program's first number is its kind's index here."""

from tutee._native.controller import Controller
from tutee._native.diffeomorphism import Flow
from tutee._native.mean_path_controller import Tracker
from tutee._native.primitives import Dmp, Follow, Reach, Rhythmic

KINDS: tuple[type[Controller], ...] = (
    Reach,
    Follow,
    Dmp,
    Rhythmic,
    Tracker,
    Flow,
)
