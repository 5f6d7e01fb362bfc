"""Where one more demonstration would help most, and how to say so."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.tasks.familiarity import Outcome, Situation, still_relevant
from tutee.tasks.success_model import success_chances
from tutee.world import Scene

Places = dict[str, Array]  # each object's x y z

CANDIDATES = 400
MIN_RANGE = 0.2  # metres over which an object is taken to vary, if it was hardly moved so far
STILL = 0.02  # metres
HELPS = 0.1  # metres: the deviation of the bell over which a demonstration mends failures
APART = 0.05  # metres that a suggested place keeps from the other objects
LANDMARK, NOTICEABLE = 0.15, 0.02  # metres: within which a landmark is named; a difference to name
WAYS = (("nearer the robot", "further from the robot"), ("further right", "further left"))


class Suggestion(NamedTuple):
    """places  where to put every object
    thing   the one whose place is the point
    chance  that the skill would succeed there as it is
    """

    places: Places
    thing: str
    chance: float
    text: str


def suggest(
    taught: Sequence[Situation],
    outcomes: Sequence[Outcome] = (),
    *,
    wanted: Sequence[Situation] = (),
    scene: Scene | None = None,
) -> Suggestion:
    """The scene whose demonstration would mend the most failures, within the range of all those
    given. `wanted` are scenes that have not been run; `scene` holds what is in the way."""
    names = list(taught[0].objects)
    outcomes = [each for each in outcomes if each.situation.objects.keys() >= {*names}]
    shown = _places(taught, names)
    known = _places([*taught, *wanted, *(each.situation for each in outcomes)], names)
    outcomes = still_relevant(outcomes, taught)
    tried = _places([each.situation for each in outcomes], names)
    succeeded = np.array([each.succeeded for each in outcomes], bool)
    candidates = np.vstack([_spread(known, scene), tried[~succeeded]])
    by_object = (list(each.swapaxes(0, 1)) for each in (shown, tried, candidates))
    risks = 1 - success_chances(*by_object, succeeded=succeeded.tolist())

    # It must itself be a scene that fails, or the teacher would show nothing new.
    flat = candidates.reshape(len(candidates), -1)
    squares = (flat**2).sum(axis=1)
    nearness = np.exp((flat @ flat.T - (squares[:, None] + squares) / 2) / HELPS**2)
    best = int(np.argmax(risks**2 * (nearness @ risks) / np.sqrt(nearness.sum(axis=1))))

    novelty = np.linalg.norm(candidates[best] - shown, axis=2).min(axis=0)
    thing = int(novelty.argmax())
    where = _where(candidates[best, thing], shown[:, thing], scene)
    text = f"Show me once with the {names[thing]} {where}."
    places = dict(zip(names, candidates[best], strict=True))
    return Suggestion(places, names[thing], float(1 - risks[best]), text)


def scenes_between(known: Sequence[Situation], count: int, scene: Scene | None) -> list[Places]:
    """At most so many, spread over the range of those known."""
    names = list(known[0].objects)
    scenes = _spread(_places(known, names), scene, widens=False)[:count]
    return [dict(zip(names, each, strict=True)) for each in scenes]


def _places(situations: Sequence[Situation], names: list[str]) -> Array:
    """(situations, objects, 3)"""
    rows = [[np.asarray(each.objects[name])[:3] for name in names] for each in situations]
    return np.array(rows, dtype=np.float64).reshape(-1, len(names), 3)


def _spread(known: Array, scene: Scene | None, widens: bool = True) -> Array:
    """Scenes in which each object stands clear, as high as it stood at the nearest known place."""
    lower, upper = known[..., :2].min(axis=0), known[..., :2].max(axis=0)
    if widens and (upper - lower).max() < MIN_RANGE:
        varies = (upper - lower).max(axis=1) > STILL
        varies[0] |= not varies.any()
        margin = varies[:, None] * (MIN_RANGE - (upper - lower)) / 2
        lower, upper = lower - margin, upper + margin
    across = np.random.default_rng(0).uniform(lower, upper, (CANDIDATES, *lower.shape))
    nearest = np.linalg.norm(across[:, None] - known[..., :2], axis=3).argmin(axis=1)
    scenes = np.dstack([across, known[nearest, np.arange(len(lower)), 2]])

    def gaps(of: Array) -> Array:
        return np.asarray(np.linalg.norm(of[:, :, None] - of[:, None], axis=3))

    is_free = (gaps(scenes) >= np.minimum(gaps(known).min(axis=0), 2 * APART)).all(axis=(1, 2))
    for obstacle in scene.obstacles.values() if scene else ():
        depths, usual = (
            obstacle.depth(e.reshape(-1, 3)).reshape(e.shape[:2]) for e in (scenes, known)
        )
        is_free &= (depths <= np.maximum(usual.max(axis=0), -APART)).all(axis=1)
    return scenes[is_free] if is_free.any() else known


def _where(place: Array, shown: Array, scene: Scene | None) -> str:
    """In words, beside the places that were shown."""
    if place[2] > shown[:, 2].max() + APART or place[2] < shown[:, 2].min() - APART:
        return "higher up" if place[2] > shown[:, 2].max() else "lower down"
    landmarks = {}
    for name, obstacle in scene.obstacles.items() if scene else ():
        gap, *usual = -obstacle.depth(np.vstack([place, shown]))
        if gap < min(LANDMARK, min(usual) - NOTICEABLE):
            landmarks[name] = gap
    if landmarks:
        return f"nearer the {min(landmarks, key=landmarks.__getitem__)}"
    beyond = (place - place.clip(shown.min(axis=0), shown.max(axis=0)))[:2]
    if np.abs(beyond).max() > NOTICEABLE:
        return " and ".join(_ways(beyond, WAYS))
    ends = (("near the robot", "far from the robot"), ("on the right", "on the left"))
    return " and ".join(_ways((place - shown.mean(axis=0))[:2], ends)) or "in the middle"


def _ways(offset: ArrayLike, words: Sequence[Sequence[str]]) -> list[str]:
    steps = np.asarray(offset)
    least = max(NOTICEABLE, np.abs(steps).max() / 2)
    return [
        pair[int(step > 0)] for step, pair in zip(steps, words, strict=True) if abs(step) > least
    ]
