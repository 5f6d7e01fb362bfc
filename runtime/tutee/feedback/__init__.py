"""Learning from praise, advice and preferences, and from teachers who are not experts.

The constants in these modules were set on simulated teachers, never on people. The benchmarks'
second family of teachers was written after they were first fixed. It has since informed how words
are learned and how styles are modelled, so it is no longer unseen.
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
