from typing_extensions import disjoint_base

from tutee._native.controller import Controller

@disjoint_base
class Tracker(Controller): ...
