from typing_extensions import disjoint_base

from tutee._native.controller import Controller
from tutee.arrays import Array

def bend(bends: Array, points: Array, inverse: bool = False) -> Array: ...

@disjoint_base
class Flow(Controller): ...
