"""What a plan is made of, whether it was said, shown or derived from a goal.

To add a kind of step, write its class here and put it in `Action`, if the arm does it directly, or
else in `Step`. mypy then names the two places that need a case for it: `wording.heading`, and
either `ArmEnvironment.act` in service/plans or `Interpreter._run_group`.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

MOST_CHARACTERS = 200  # of a description
MOST_TIMES = 100  # that a step repeats
UNTIL_TIMES = 20  # that an `until` repeats, by default

Words = Annotated[str, Meta(max_length=MOST_CHARACTERS)]
Name = Annotated[str, Meta(min_length=1, max_length=100)]
Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Speed = Annotated[float, Meta(ge=0.01, le=10)]  # a factor on the pace
Times = Annotated[int, Meta(ge=1, le=MOST_TIMES)]
Relation = Literal["on", "left of", "right of", "behind", "in front of"]  # "on" is also "in"


class _Frozen(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Order(_Frozen, frozen=True):
    """By a numeric attribute, or by the `values` of another, in turn."""

    attribute: Name
    descending: bool = False
    values: tuple[Name, ...] = ()


class Which(_Frozen, frozen=True):
    """The objects that fit every field. `words` are found in an object's name and attributes."""

    words: Words = ""
    role: Literal["it", "that"] | None = None  # the loop's object; the failed step's target
    name: Name | None = None
    without: tuple[Words, ...] = ()
    on: "Which | None" = None
    within: tuple[Name, Number | None, Number | None] | None = None  # an attribute, from, to
    same: Name | None = None  # an attribute in which it equals "it"
    free: tuple[Relation, Words] | None = None  # no such thing, but for "it", is there yet
    first: Order | None = None  # only those that come first
    top: bool = False  # a step aims at the top of the pile on it

    def __post_init__(self) -> None:
        if self.on and self.on.on and self.on.on.on and self.on.on.on.on:
            raise ValueError("`on` may be nested three deep")


IT, THAT = Which(role="it"), Which(role="that")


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
    """A published feature equals `value`, or is `above` it."""

    feature: Name
    value: bool | Number | Name = True
    above: bool = False
    negated: bool = False


class Wanted(_Tagged, frozen=True, tag="wanted"):
    """Only the teacher can tell, so the robot asks."""

    what: Words
    negated: bool = False


Condition = There | Is | Placed | Covered | Holding | Reads | Wanted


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
    at_most: Times | None = None


Action = Run | GoTo | Move | Touch | Gripper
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
    prefix = f"{inside}." * bool(inside) + "else." * (field == "otherwise")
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


def lifts(loop: Each) -> bool:
    return any(isinstance(step, Put) or Holding(IT) in gives(step) for step in loop.steps)
