"""The values that flags and other states had while a plan was shown, and departures from them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tutee.plans import steps as s
from tutee.plans.situation import Event
from tutee.world.objects import Value

States = dict[str, tuple[bool | str, ...]]  # by feature


def states_of(demos: Sequence[Sequence[Event]]) -> States:
    """Those features that had the same few words or truth values in every demonstration."""
    first, *rest = map(_values, demos)
    return {
        name: tuple(sorted(values, key=str))
        for name, values in first.items()
        if rest and all(each.get(name) == values for each in rest)
    }


def _values(events: Sequence[Event]) -> Mapping[str, set[bool | str]]:
    values = defaultdict(set)
    for event in events:
        earlier = ((n, v) for n, change in event.pause.changes.items() for v in change.earlier)
        for name, value in (
            *event.before.features.items(),
            *event.after.features.items(),
            *earlier,
        ):
            if isinstance(value, bool | str):
                values[name].add(value)
    return values


class StateWatch:
    """Owns which features last had a value that was shown.

    One that differs from the start of a run may just be that day's setting, so only a change during
    the run counts. A feature that the plan tests is the plan's own business.
    """

    def __init__(self, states: States, steps: Sequence[s.Step]) -> None:
        tests = (e.condition for _, e in s.walk(steps) if isinstance(e, s.If | s.Until | s.Wait))
        tested = {test.feature for test in tests if isinstance(test, s.Reads)}
        self._states = {name: values for name, values in states.items() if name not in tested}
        self._as_shown: set[str] = set()

    def departures(self, features: Mapping[str, Value]) -> Iterator[tuple[str, Value]]:
        """Each is given once, until its feature has been as shown again."""
        for name in sorted(self._states.keys() & features.keys()):
            if features[name] in self._states[name]:
                self._as_shown.add(name)
            elif name in self._as_shown:
                self._as_shown.remove(name)
                yield name, features[name]
