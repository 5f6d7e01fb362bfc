"""Other ways to do the same job: at another turn of a symmetric object, or with the hand turned
half round. They are tried when the nearest way cannot play, or would strike one of its objects."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from tutee.motion import Skill
from tutee.service.skills.invocation import SkillInvocation
from tutee.world.body import closed_below

REVERSAL = 0.6 * math.pi  # the radians that turning the hand counts as, so a quarter turn is first
ROUND = 8  # turns that a round object is tried in
MAX_VARIED, MAX_TRIED = 3, 10  # objects; ways


def equivalents(
    invocation: SkillInvocation, symmetries: Mapping[str, int], may_reverse: bool
) -> list[SkillInvocation]:
    """Those that turn least come first. `symmetries` are of its targets."""
    request, skill = invocation.request, invocation.version.skill
    if not (skill.frames and request.goal is None) or request.via:
        return []
    names = [name for name, symmetry in symmetries.items() if symmetry != 1][:MAX_VARIED]
    hands = (0, REVERSAL) if may_reverse and _grasps(skill) else (0,)
    ways = sorted(
        product(hands, *(_turns(symmetries[name]) for name in names)),
        key=lambda way: sum(map(abs, way)),
    )
    reversed_hand = invocation.version._replace(skill=skill.with_tool_turned(math.pi))
    return [
        replace(
            invocation,
            version=reversed_hand if hand else invocation.version,
            turns=dict(zip(names, turns, strict=True)),
            may_bend=False,
        )
        for hand, *turns in ways[1 : MAX_TRIED + 1]
    ]


def _turns(symmetry: int) -> list[float]:
    """The radians about z that look the same; of many, those nearest to a round thing's."""
    count = symmetry or ROUND
    steps = sorted({round(share * count / ROUND) % count for share in range(ROUND)})
    return [math.remainder(2 * math.pi * step / count, 2 * math.pi) for step in steps]


def _grasps(skill: Skill) -> bool:
    """Whether it begins with open fingers, and closes them."""
    openings = skill.rollout(dt=skill.duration / 100).gripper
    return openings is not None and bool(openings.min() < closed_below(openings) < openings[0])
