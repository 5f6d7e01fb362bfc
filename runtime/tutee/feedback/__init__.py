"""Learning from praise, advice and preferences, and from teachers who are not experts.

The constants in these modules were set on simulated teachers, never on people. The teachers that
the benchmarks call unseen played no part in that.
"""

from typing import Literal

# Here, so that the command line can offer them without loading NumPy.
Method = Literal[
    "belief",
    "tamer",
    "reward-shaping",
    "value-shaping",
    "action-biasing",
    "control-sharing",
    "advise",
    "coach",
]
