"""Decides what the tool's place depends on wherever it acts: at grasps, releases, touches and ends.

Each object is weighed against the base by two kinds of evidence, as log odds. One is how near it
was. The other is how much better the demonstrations agree when seen from it. With the noise
unknown, that is (degrees of freedom / 2) × log(variance in the base / variance from the object).
So nearness alone decides for one demonstration, and for an object that never moved.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import ease, lengths, size_of
from tutee.motion.interactions import (
    DROP_HEIGHT,
    TOOL_HEIGHT,
    DemoScene,
    Interaction,
    interactions_in,
)
from tutee.motion.skill_record import SetAside
from tutee.motion.trajectory import Trajectory
from tutee.world import poses

# Metres at which nearness is no evidence either way: where the gripper closes, where a load is put
# or brought, where the tool touches, and where it ends.
GRASP_REACH, PUT_REACH, TOUCH_REACH, END_REACH = 0.12, 0.17, 0.1, 0.1
NEAR = 5.0  # the log odds at no gap, and the most against
SEEN = 5.0  # for an object that was seen to go with the tool, or against one that stayed behind
TOLD = 4.0  # for an object that the user named
STAYS = 1.0  # for or against the object that the tool was last at
DOUBT = 1.2  # a lead under which the choice is in doubt
MAX_FREEDOM = 6  # a camera's errors do not average out over more demonstrations
AGREEMENT = 0.015  # of the path's size: closer agreement is no better
STILL = 0.03  # metres; an object whose places differ by less may seem to disagree only by noise
NEARBY = 0.15  # metres across, within which the tool is still at its last object
HOME = 0.06  # metres from its start, within which the tool has gone back there
RETRY_WITHIN = 0.08  # metres
LIFTED = 0.04  # metres; a load that rises less is dragged

_Step = tuple[float, Callable[[], None]]  # a mean phase, and what adds the anchor there


@dataclass
class Anchor:
    """A stretch in which the tool goes with one object, or with the base (None).

    times    (demonstrations, 2) when it begins and ends in each
    is_firm  whether the tool acts there, so that the path must go wholly with the object
    rival    what fitted nearly as well, as a list of no object or one; None if it was clear
    """

    object: str | None
    times: Array
    is_firm: bool = True
    rival: list[str] | None = None


@dataclass
class _Moment:
    """Like moments of the demonstrations, with what speaks for each object before any agreement."""

    rows: list[int]
    odds: dict[str, float] = field(default_factory=dict)


class DemoInteractions:
    """Owns what happened in one clean demonstration."""

    def __init__(self, demo: Trajectory) -> None:
        self.scene = DemoScene(demo)
        self.done = interactions_in(self.scene)

    @cached_property
    def grasps(self) -> list[Interaction]:
        """Without an opening that only prepares for the first."""
        grasps = [each for each in self.done if each.kind == "grasp"]
        return (
            grasps[1:] if len(grasps) > 1 and not (grasps[0].begin or grasps[0].object) else grasps
        )

    @property
    def retries(self) -> int:
        """How many of its grasps were given up, and tried again in much the same place."""
        places = self.scene.tool[[self.scene.row(each.begin) for each in self.grasps]]
        return int((lengths(np.diff(places, axis=0)) < RETRY_WITHIN).sum())

    def rows(self, interaction: Interaction) -> tuple[int, int]:
        return self.scene.row(interaction.begin), self.scene.row(interaction.end)


def unlike_the_rest(shown: Sequence[DemoInteractions]) -> list[SetAside]:
    """Those that grasp more or less often than most, or miss what most of them grasp."""
    if not any(grasp.object for each in shown for grasp in each.grasps):
        return []
    counts = Counter(len(each.grasps) for each in shown)
    usual = max(counts, key=lambda count: (counts[count], count > 0, -count))
    # One clean demonstration is better than several that needed another try.
    fewest = min(count for count in counts if count)
    if all(len(each.grasps) - each.retries <= fewest for each in shown):
        usual = fewest
    reasons = {
        index: f"Its gripper closes {_times(len(each.grasps))}, and the others' {_times(usual)}."
        for index, each in enumerate(shown)
        if len(each.grasps) != usual
    }
    alike = {index: each for index, each in enumerate(shown) if index not in reasons}
    for turn in range(usual):
        ((name, votes),) = Counter(e.grasps[turn].object for e in alike.values()).most_common(1)
        if name is None or 2 * votes <= len(alike):
            continue
        for index, each in alike.items():
            grasp = each.grasps[turn]
            if grasp.object is None and name in each.scene.poses:
                first, last = each.rows(grasp)
                is_far = each.scene.closing_gap(name, first, last)[0] > GRASP_REACH
                if is_far or each.scene.went_with_tool(name, first, last) is False:
                    reasons[index] = f"It is an outlier: it misses {name}."
    return [SetAside(*each) for each in sorted(reasons.items())]


def _times(count: int) -> str:
    return {0: "not at all", 1: "once", 2: "twice"}.get(count, f"{count} times")


def find_anchors(
    shown: Sequence[DemoInteractions], names: Collection[str], is_told: bool
) -> list[Anchor]:
    """In order of time, from the start to the end. `names` are the objects to choose from."""
    return _AnchorFinder(shown, sorted(names), TOLD * is_told).anchors()


class _AnchorFinder:
    """Owns the anchors so far, and which anchor's object each moved object now lies at."""

    def __init__(self, shown: Sequence[DemoInteractions], names: list[str], bonus: float) -> None:
        self._shown, self._names, self._bonus = shown, names, bonus
        self._scenes = [each.scene for each in shown]
        self._floor = (AGREEMENT * np.mean([size_of(s.tool) for s in self._scenes]) + 1e-9) ** 2
        self._last_rows = [0] * len(shown)
        self._found = [Anchor(None, self._times(self._last_rows), is_firm=False)]
        self._lies_at: dict[str, str | None] = {name: name for name in names}
        self._ends_loaded = False

    def anchors(self) -> list[Anchor]:
        for _, act in sorted([*self._grasps(), *self._visits()], key=lambda step: step[0]):
            act()
        if not self._ends_loaded:
            self._end()
        return self._found

    def _grasps(self) -> Iterator[_Step]:
        if len({len(each.grasps) for each in self._shown}) > 1:
            return
        for parts in map(list, zip(*(each.grasps for each in self._shown), strict=True)):
            if all(each.begin for each in parts):
                yield self._phase([each.begin for each in parts]), partial(self._grasp, parts)
            pairs = list(zip(self._scenes, self._spans(parts), strict=True))
            uses = [use for scene, span in pairs if (use := scene.use_of_load(*span))]
            if len(uses) == len(parts):
                times = [s.time[first] for s, (first, _) in zip(self._scenes, uses, strict=True)]
                yield self._phase(times), partial(self._use, parts, uses)
            yield self._phase([each.end for each in parts]), partial(self._release, parts)

    def _visits(self) -> Iterator[_Step]:
        """Pushes and touches of an object that most of the demonstrations have."""
        for name in self._names:
            own = [
                next((e for e in each.done if e.kind != "grasp" and e.object == name), None)
                for each in self._shown
            ]
            if 2 * own.count(None) > len(own) - (len(own) > 2):
                continue
            parts = []
            for scene, each in zip(self._scenes, own, strict=True):
                at = scene.time[scene.gaps(name, scene.tool, slice(None), TOOL_HEIGHT).argmin()]
                parts.append(each or Interaction("touch", name, at, at))
            yield self._phase([each.begin for each in parts]), partial(self._visit, parts)
            if all(each.kind == "push" for each in parts):
                yield self._phase([each.end for each in parts]), partial(self._release, parts)

    def _grasp(self, parts: list[Interaction]) -> None:
        spans = self._spans(parts)
        moment = _Moment([first for first, _ in spans])
        pairs = list(zip(self._scenes, spans, strict=True))
        for name in self._names:
            gaps = [scene.closing_gap(name, *span)[0] for scene, span in pairs]
            went = [scene.went_with_tool(name, *span) for scene, span in pairs]
            seen = (went.count(True) - went.count(False)) / len(went)
            moment.odds[name] = _nearness(gaps, GRASP_REACH) + SEEN * seen
        # Nothing but nearness speaks for an object at which the gripper closes in passing.
        anchor = self._choose(moment)
        if anchor.object:  # the tool may still be arriving
            lasts = [scene.closing_gap(anchor.object, *span)[1] for scene, span in pairs]
            self._add(anchor, moment.rows, lasts)
        elif self._is_slow(moment.rows):
            self._add(anchor, moment.rows)

    def _use(self, parts: list[Interaction], spans: list[tuple[int, int]]) -> None:
        """Where a load is tipped, or is taken to and brought back from."""
        moment = _Moment([first for first, _ in spans])
        for name in self._names:
            gaps = [
                float(s.gaps(name, s.tool[first : last + 1], first, DROP_HEIGHT).min())
                for s, (first, last) in zip(self._scenes, spans, strict=True)
            ]
            is_load = any(each.object == name for each in parts)
            moment.odds[name] = -NEAR if is_load else _nearness(gaps, PUT_REACH)
        anchor = self._choose(moment, may_stay=True)
        anchor.is_firm = anchor.object not in (None, self._found[-1].object)
        self._add(anchor, moment.rows, [last for _, last in spans])

    def _release(self, parts: list[Interaction]) -> None:
        """Or the end of a push, or of a motion that ends with its load in hand."""
        spans = self._spans(parts)
        moment = _Moment([last for _, last in spans])
        load = Counter(each.object for each in parts).most_common(1)[0][0]
        for name in self._names:
            gaps = []
            for scene, (first, last), part in zip(self._scenes, spans, parts, strict=True):
                if name == load:  # it may be put back
                    gap = lengths(scene.poses[name][last, :3] - scene.poses[name][0, :3])
                    gaps.append(float(gap) if part.released else np.inf)
                else:
                    gaps.append(scene.put_gap(part.object, name, first, last))
            moment.odds[name] = _nearness(
                gaps, PUT_REACH if load or parts[0].released else END_REACH
            )
        anchor = self._choose(moment, may_stay=True)
        is_clear = anchor.object != self._found[-1].object
        anchor.is_firm = parts[0].released or (is_clear and anchor.object is not None)
        if parts[0].kind == "grasp" and not parts[0].released:
            moment.rows = [len(scene.time) - 1 for scene in self._scenes]
            self._ends_loaded = True
        self._add(anchor, moment.rows)
        if load in self._lies_at:
            self._lies_at[load] = anchor.object

    def _visit(self, parts: list[Interaction]) -> None:
        name, spans = str(parts[0].object), self._spans(parts)
        if is_push := all(each.kind == "push" for each in parts):
            spans = [(first, first) for first, _ in spans]
        gaps = [
            scene.gaps(name, scene.tool[first : last + 1], slice(first, last + 1), TOOL_HEIGHT)
            for scene, (first, last) in zip(self._scenes, spans, strict=True)
        ]
        moment = _Moment(
            [first + int(g.argmin()) for g, (first, _) in zip(gaps, spans, strict=True)]
        )
        for other in self._names:
            moment.odds[other] = self._nearness_at(other, moment.rows, TOUCH_REACH)
        moment.odds[name] = max(moment.odds[name], 0) + SEEN if is_push else moment.odds[name]
        if (anchor := self._choose(moment)).object:
            anchor.is_firm = is_push or self._is_slow(moment.rows)
            self._add(anchor, [first for first, _ in spans], [last for _, last in spans])

    def _end(self) -> None:
        moment = _Moment([len(scene.time) - 1 for scene in self._scenes])
        for name in self._names:
            has_come = all(
                scene.has_approached(name)[-1] and self._lies_at[name] == name
                for scene in self._scenes
            )
            near = self._nearness_at(name, moment.rows, END_REACH)
            # After acting, the tool backs away, and may end by anything.
            is_plain = has_come and not any(each.grasps for each in self._shown)
            moment.odds[name] = near if is_plain else min(near, -2 * STAYS)
        anchor = self._choose(moment, may_stay=True)
        anchor.is_firm = anchor.object not in (None, self._found[-1].object)
        self._add(anchor, moment.rows)

    def _choose(self, moment: _Moment, may_stay: bool = False) -> Anchor:
        prior: dict[str | None, float] = {None: 0.0}
        for name, near in moment.odds.items():
            odds = near - self._chance(name)
            for owner in {self._lies_at[name], name}:
                own = odds + self._bonus * (odds > -NEAR) if owner == self._lies_at[name] else -NEAR
                prior[owner] = max(prior.get(owner, -np.inf), own)
        if may_stay and (last := self._found[-1].object):
            prior[last] = max(prior[last], STAYS if self._stays(moment.rows) else -STAYS)
        scores = {name: odds + self._agreement(name, moment.rows) for name, odds in prior.items()}
        best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
        # Between the base and objects that are followed anyway, there is nothing to ask.
        known = {None, *(each.object for each in self._found)}
        rivals = (n for n in others if scores[n] > scores[best] - DOUBT and not {n, best} <= known)
        rival = next(([] if name is None else [name] for name in rivals), None)
        return Anchor(best, self._times(moment.rows), rival=rival)

    def _add(self, anchor: Anchor, firsts: list[int], lasts: list[int] | None = None) -> None:
        firsts = np.maximum(firsts, self._last_rows).tolist()
        self._last_rows = np.maximum(lasts or firsts, firsts).tolist()
        anchor.times = self._times(firsts, self._last_rows)
        self._found.append(anchor)

    def _chance(self, name: str) -> float:
        """The log of how many times likelier the tool is to be near it by chance, for its size."""
        size = next((s.shapes[name].size for s in self._scenes if name in s.shapes), None)
        return float(np.log1p(np.divide(size[:2], 2 * PUT_REACH)).sum()) if size else 0.0

    def _agreement(self, name: str | None, rows: list[int]) -> float:
        if name is None or len(rows) == 1:
            return 0.0
        tool = self._tool(rows)
        pairs = zip(self._scenes, rows, strict=True)
        seen = np.array([scene.resting_pose(name, row) for scene, row in pairs])
        views = (tool - seen[:, :3], poses.transform(poses.invert(seen), tool))
        own = min(view.var(axis=0, ddof=1).sum() for view in views)
        ratio = (tool.var(axis=0, ddof=1).sum() + self._floor) / (own + self._floor)
        odds = min(2 * (len(rows) - 1), MAX_FREEDOM) / 2 * np.log(ratio)
        has_moved = ease(np.sqrt(seen[:, :3].var(axis=0, ddof=1).sum()) / STILL)
        return float(max(odds, has_moved * odds))

    def _stays(self, rows: list[int]) -> bool:
        """Whether the tool has kept near its last anchor or only dragged, and has not gone home."""
        votes = []
        for scene, first, last in zip(self._scenes, self._last_rows, rows, strict=True):
            way = scene.tool[first : max(last, first) + 1]
            is_near = lengths((way[-1] - way[0])[:2]) < NEARBY
            is_dragged = way[:, 2].max() - way[[0, -1], 2].min() < LIFTED
            is_home = lengths(way[-1] - scene.tool[0]) < HOME < lengths(way[0] - scene.tool[0])
            votes.append((is_near or is_dragged) and not is_home)
        return bool(np.mean(votes) > 0.5)

    def _is_slow(self, rows: list[int]) -> bool:
        return all(scene.slowed[row] for scene, row in zip(self._scenes, rows, strict=True))

    def _nearness_at(self, name: str, rows: list[int], reach: float) -> float:
        pairs = zip(self._scenes, rows, strict=True)
        return _nearness([float(s.touch_gaps(name)[row]) for s, row in pairs], reach)

    def _spans(self, parts: list[Interaction]) -> list[tuple[int, int]]:
        return [each.rows(part) for each, part in zip(self._shown, parts, strict=True)]

    def _tool(self, rows: list[int]) -> Array:
        return np.array([scene.tool[row] for scene, row in zip(self._scenes, rows, strict=True)])

    def _times(self, firsts: list[int], lasts: list[int] | None = None) -> Array:
        spans = zip(self._scenes, firsts, lasts or firsts, strict=True)
        return np.array([scene.time[[first, last]] for scene, first, last in spans])

    def _phase(self, times: list[float]) -> float:
        return float(np.mean([at / s.time[-1] for s, at in zip(self._scenes, times, strict=True)]))


def _nearness(gaps: Sequence[float], reach: float) -> float:
    return max(NEAR * (1 - float(np.sqrt(np.square(gaps).mean())) / reach), -NEAR)
