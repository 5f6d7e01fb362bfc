"""What a plan is made of, whether it was said, shown or derived from a goal.

To add a kind of step, write its class here and put it in `Action`, if the arm does it directly, or
else in `Step`. mypy then names the two places that need a case for it: `Wording.heading`, and
either `ArmEnvironment.act` in service/plans or `Interpreter._run_group`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

MAX_CHARACTERS = 200  # of a description
MAX_TIMES = 100  # that a step repeats
UNTIL_TIMES = 20  # that an `until` repeats, by default
TIMEOUT = 60.0  # seconds after which a `wait` asks, by default and at the least
DAY = 86_400.0

Words = Annotated[str, Meta(max_length=MAX_CHARACTERS)]
Name = Annotated[str, Meta(min_length=1, max_length=100)]
Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Speed = Annotated[float, Meta(ge=0.01, le=10)]  # a factor on the pace
Times = Annotated[int, Meta(ge=1, le=MAX_TIMES)]
Metres = Annotated[float, Meta(ge=-10, le=10)]
Offset = tuple[Metres, Metres]  # x and y
Range = tuple[Name, Number | None, Number | None]  # an attribute is over one, and up to the other
Count = Annotated[int, Meta(ge=1, le=1000)]
Relation = Literal["on", "left of", "right of", "behind", "in front of"]  # "on" is also "in"


class _Frozen(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Order(_Frozen, frozen=True):
    """By a numeric attribute, or by the `values` of another, in turn."""

    attribute: Name
    descending: bool = False
    values: tuple[Name, ...] = ()
    then: "Order | None" = None  # for those that come equal

    def __post_init__(self) -> None:
        if self.then and self.then.then:
            raise ValueError("an order may have one `then`")


class Grid(_Frozen, frozen=True):
    """Cells that are filled in turn: along a row, then row by row, then layer by layer.
    A count that is left out has no end."""

    along: Offset  # from one cell of a row to the next
    start: Offset = (0.0, 0.0)  # from the object to the first cell
    per_row: Count | None = None
    across: Offset = (0.0, 0.0)  # from one row to the next
    rows: Count | None = None
    rise: Annotated[float, Meta(ge=0, le=10)] = 0.0  # from one layer to the next
    layers: Count | None = None
    zigzag: bool = False  # every other row runs back

    def cell(self, index: int) -> tuple[float, float, int] | None:
        """Its x and y from the object, and its layer. None past the last cell."""
        row, column = divmod(index, self.per_row) if self.per_row else (0, index)
        layer, row = divmod(row, self.rows) if self.rows else (0, row)
        if (row and not any(self.across)) or layer >= (self.layers or math.inf if self.rise else 1):
            return None
        if self.zigzag and self.per_row and row % 2:
            column = self.per_row - 1 - column
        x, y = (self.start[i] + column * self.along[i] + row * self.across[i] for i in (0, 1))
        return x, y, layer


class Which(_Frozen, frozen=True):
    """The objects that fit every field. `words` are found in an object's name and attributes."""

    words: Words = ""
    # The loop's object; the step's target; what the loop's object was on as its turn began.
    role: Literal["it", "that", "home"] | None = None
    name: Name | None = None
    without: tuple[Words, ...] = ()
    on: "Which | None" = None
    within: Range | None = None
    same: Name | None = None  # an attribute in which it equals "it"
    free: tuple[Relation, Words] | None = None  # no such thing, but for "it", is there yet
    first: Order | None = None  # only those that come first
    top: bool = False  # a step aims at the top of the pile on it
    off: "Which | None" = None  # it is not on such a thing
    also: Annotated[tuple[Range, ...], Meta(max_length=16)] = ()  # that it is within, too
    outside: bool = False  # it has those attributes, and is not within all of their ranges
    named_by: Name | None = None  # an attribute of "it" whose words it has
    room: tuple[Words, Count | Name] | None = None  # fewer are on it than this, or its attribute
    unused: Name | None = None  # a skill that the run has not yet aimed at it
    grid: Grid | None = None  # a step aims at the next free cell

    def __post_init__(self) -> None:
        if self.depth > 3:
            raise ValueError("`on` and `off` may be nested three deep")

    @property
    def depth(self) -> int:
        return max((1 + each.depth for each in (self.on, self.off) if each), default=0)

    @property
    def ranges(self) -> tuple[Range, ...]:
        return (self.within, *self.also) if self.within else self.also

    def admits(self, numbers: Mapping[str, float]) -> bool:
        """Whether a thing with these numbers meets the ranges."""
        if not all(attribute in numbers for attribute, _, _ in self.ranges):
            return False
        return self.outside != all(
            (low is None or low < numbers[key]) and (high is None or numbers[key] <= high)
            for key, low, high in self.ranges
        )

    @property
    def is_limited(self) -> bool:
        """Whether the things that fit get used up."""
        return bool(self.free or self.room or self.unused or (self.grid and self.grid.rows))


IT, THAT, HOME = Which(role="it"), Which(role="that"), Which(role="home")


class _Tagged(_Frozen, frozen=True, tag_field="kind"):
    """A tag is stored, and sent on the wire, so it must never change."""


class There(_Tagged, frozen=True, tag="there"):
    thing: Which
    negated: bool = False


class Is(_Tagged, frozen=True, tag="is"):
    thing: Which
    words: Words
    negated: bool = False


class Placed(_Tagged, frozen=True, tag="placed"):
    thing: Which
    relation: Relation
    other: Which
    negated: bool = False


class Covered(_Tagged, frozen=True, tag="covered"):
    """Something is on it, or in it."""

    thing: Which
    negated: bool = False


class Holding(_Tagged, frozen=True, tag="holding"):
    thing: Which = Which()
    negated: bool = False


class Reads(_Tagged, frozen=True, tag="reads"):
    """A published feature equals `value`, or is `above` or `below` it."""

    feature: Name
    value: bool | Number | Name = True
    above: bool = False
    negated: bool = False
    below: bool = False


class Counted(_Tagged, frozen=True, tag="counted"):
    """With "it", the things that its loop has taken come to a multiple of `every`."""

    every: Count
    negated: bool = False


class Wanted(_Tagged, frozen=True, tag="wanted"):
    """Only the teacher can tell, so the robot asks."""

    what: Words
    negated: bool = False


Condition = There | Is | Placed | Covered | Holding | Reads | Counted | Wanted


def opposite(test: Condition) -> Condition:
    return structs.replace(test, negated=not test.negated)


class Run(_Tagged, frozen=True, tag="run"):
    """A skill, or another plan. A `target` in plain words is one object: "which one?" is asked.

    It is skipped if all that it `gives` is so already, and has failed if that is not so after.
    """

    name: Name
    speed: Speed = 1.0
    times: Times = 1
    target: Words | Which | None = None
    needs: tuple[Condition, ...] = ()
    gives: tuple[Condition, ...] = ()
    shift: tuple[Metres, Metres, Metres] | None = None  # it plays as if the target were this far on


class GoTo(_Tagged, frozen=True, tag="go_to"):
    place: Name
    speed: Speed = 1.0


Direction = Literal["left", "right", "up", "down", "forward", "back"]


class Move(_Tagged, frozen=True, tag="move"):
    direction: Direction
    distance: Annotated[float, Meta(gt=0, le=1e9)] = 0.02  # metres


class Touch(_Tagged, frozen=True, tag="touch"):
    """Moves the tool slowly until it presses on something."""

    direction: Direction
    force: Annotated[float, Meta(ge=1, le=1e9)] = 5.0  # newtons


class Gripper(_Tagged, frozen=True, tag="gripper"):
    opening: Annotated[float, Meta(ge=0, le=1)]  # 0 closed, 1 open


class Wait(_Tagged, frozen=True, tag="wait"):
    """For some `seconds`, or until a `condition` holds. Only a value that was published since the
    step before began counts. With `anew`, the condition must also have been false since the run
    began, or since this step last ended."""

    condition: Condition | None = None
    seconds: Annotated[float, Meta(gt=0, le=DAY)] | None = None
    anew: bool = False
    timeout: Annotated[float, Meta(ge=TIMEOUT, le=DAY)] = TIMEOUT  # seconds, and then it asks

    def __post_init__(self) -> None:
        if (self.condition is None) == (self.seconds is None):
            raise ValueError("a wait takes either a `condition` or `seconds`")
        if isinstance(self.condition, Wanted):
            raise ValueError("only an `if` or an `until` can ask the teacher")


class SetSignal(_Tagged, frozen=True, tag="set_signal"):
    """Tells clients something, such as to start a machine. A stop or a fault clears it."""

    signal: Name
    on: bool = True


class Put(_Tagged, frozen=True, tag="put"):
    """Brings this about with whichever skills are likeliest to."""

    thing: Words | Which
    other: Words | Which
    relation: Relation = "on"
    speed: Speed = 1.0


class If(_Tagged, frozen=True, tag="if"):
    condition: Condition
    then: "tuple[Step, ...]"
    otherwise: "tuple[Step, ...] | None" = None  # None: nobody has said


class Until(_Tagged, frozen=True, tag="until"):
    condition: Condition
    steps: "tuple[Step, ...]"
    at_most: Times = UNTIL_TIMES


class Each(_Tagged, frozen=True, tag="each"):
    """Once for every such thing, as "it", for which `given` holds and the work is not yet done."""

    thing: Which
    steps: "tuple[Step, ...]"
    given: Condition | None = None
    order: Order | None = None
    at_most: Times | Name | None = None  # or the feature that says how many


Action = Run | GoTo | Move | Touch | Gripper | Wait | SetSignal
Step = Action | Put | If | Until | Each
WithSpeed = Run | GoTo | Put
Steps = tuple[Step, ...]


def branches(step: Step) -> dict[str, Steps]:
    """The steps inside a step, by the field that holds them."""
    if isinstance(step, If):
        return {"then": step.then} | ({"otherwise": step.otherwise} if step.otherwise else {})
    return {"steps": step.steps} if isinstance(step, Until | Each) else {}


def numbered(steps: Sequence[Step], inside: str = "", field: str = "") -> list[tuple[str, Step]]:
    """Steps are "1", "2"; those inside the second "2.1", or in its otherwise "2.else.1"."""
    prefix = (f"{inside}." if inside else "") + ("else." if field == "otherwise" else "")
    return [(f"{prefix}{count}", step) for count, step in enumerate(steps, 1)]


def walk(steps: Sequence[Step], inside: str = "", field: str = "") -> Iterator[tuple[str, Step]]:
    """Every step with its number, in reading order."""
    for number, step in numbered(steps, inside, field):
        yield number, step
        for name, inner in branches(step).items():
            yield from walk(inner, number, name)


def gives(step: Step) -> tuple[Condition, ...]:
    if isinstance(step, Put) and step.thing == IT:
        other = Which(step.other) if isinstance(step.other, str) else step.other
        return (Placed(IT, step.relation, other),)
    return step.gives if isinstance(step, Run) else ()


def outcomes(steps: Sequence[Step]) -> list[tuple[Condition, ...]]:
    """The effects of the last step that has any: one tuple for each branch that it may lie in."""
    for step in reversed(steps):
        if isinstance(step, If):
            if found := outcomes(step.then) + outcomes(step.otherwise or ()):
                return found
        elif effects := gives(step):
            return [] if isinstance(effects[0], Holding) else [effects]
    return []


def outline(step: Step) -> Step:
    """The choice that a step makes, with nothing else."""
    match step:
        case Each(thing, order=order):
            return Each(thing, (), order=order)
        case If(condition) | Until(condition):
            return If(condition, ())
        case Run(name, target=target):
            return Run(name, target=target)
    return step


def lifts(loop: Each) -> bool:
    return any(isinstance(step, Put) or Holding(IT) in gives(step) for step in loop.steps)
