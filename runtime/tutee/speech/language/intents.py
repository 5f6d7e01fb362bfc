"""What a sentence asks for. None of these enables the robot: voice cannot."""

from typing import Annotated, ClassVar, Literal, cast, get_args

from msgspec import Meta, Struct

from tutee.plans import steps as s

Speed = Annotated[float, Meta(ge=0.1, le=4)]  # a factor
Times = Annotated[int, Meta(ge=1, le=100)]


def _kind(record: type[Struct]) -> str:
    """Its name on the wire and in sentence files."""
    return str(record.__struct_config__.tag)


class _IntentBase:
    __slots__ = ()
    moves: ClassVar[bool] = False  # whether this by itself starts, resumes or changes a motion

    @property
    def kind(self) -> str:
        return _kind(cast(type[Struct], type(self)))


class _Moving(_IntentBase):
    """If hearing is lost while what it began is under way, the arm stops."""

    __slots__ = ()
    moves: ClassVar[bool] = True


class _Intent(Struct, _IntentBase, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    pass


class _Motion(_Intent, _Moving, frozen=True):
    pass


class Stop(_Intent, frozen=True, tag="stop"):
    """Brake and hold."""


class Guide(_Intent, frozen=True, tag="guide"):
    """Let the arm be moved by hand."""


class ConfirmHolding(_Intent, frozen=True, tag="holding"):
    """The person bears the arm's weight, so its motors may be released."""


class Record(_Intent, frozen=True, tag="record"):
    """Start a demonstration."""


class Keyframe(_Intent, frozen=True, tag="keyframe"):
    """Mark this pose in the demonstration."""


class Finish(_Intent, frozen=True, tag="finish"):
    """End the demonstration."""


class NameSkill(_Intent, frozen=True, tag="name"):
    """Keep the demonstration under a name, which `Language.check_name` has yet to see."""

    name: str


class Spell(_Intent, frozen=True, tag="spell"):
    """The name that was just taught is spelt like this."""

    name: str


class Discard(_Intent, frozen=True, tag="discard"):
    """Drop the demonstration in progress, or the last one."""


class Undo(_Intent, frozen=True, tag="undo"):
    """Take back the last change."""


class Again(_Motion, frozen=True, tag="again"):
    """Repeat the last thing: another demonstration while teaching, otherwise the last run."""

    speed: Speed = 1.0
    times: Times = 1


class Gripper(s.Gripper, _Moving, frozen=True, tag="gripper"):
    """This and the next seven are a plan's steps, asked for by themselves."""


class RunSkill(s.Run, _Moving, frozen=True, tag="run"):
    """Do a skill or macro. `target` is an object in the speaker's words: "red cup", "this one"."""


class Move(s.Move, _Moving, frozen=True, tag="move"):
    pass


class Touch(s.Touch, _Moving, frozen=True, tag="touch"):
    pass


class GoTo(s.GoTo, _Moving, frozen=True, tag="go_to"):
    pass


class Put(s.Put, _Moving, frozen=True, tag="put"):
    pass


class Wait(s.Wait, _Moving, frozen=True, tag="wait"):
    pass


class SetSignal(s.SetSignal, _Moving, frozen=True, tag="set_signal"):
    pass


class ChangeSpeed(_Motion, frozen=True, tag="pace"):
    """Multiply the present speed."""

    speed: Speed


class Pause(_Intent, frozen=True, tag="pause"):
    """Hold the run where it is."""


class Resume(_Motion, frozen=True, tag="resume"):
    """Go on after a pause."""


class RememberPlace(_Intent, frozen=True, tag="remember_place"):
    name: str


class ShowThing(_Intent, frozen=True, tag="show_thing"):
    name: str


class ShowTable(_Intent, frozen=True, tag="show_table"):
    pass


class CalibrateCamera(_Intent, frozen=True, tag="calibrate_camera"):
    pass


Step = Gripper | Move | Touch | RunSkill | GoTo | Put | Wait | SetSignal
STEP_KINDS = tuple(map(_kind, get_args(Step)))


class RunSteps(_Motion, frozen=True, tag="sequence"):
    """Several steps, a branch or a loop, now."""

    steps: s.Steps


class DefinePlan(_Intent, frozen=True, tag="define"):
    """Store a macro. A `Run` among its steps may name another macro."""

    name: str
    steps: s.Steps


class Otherwise(_Intent, frozen=True, tag="otherwise"):
    """What to do in the branch that was left unsaid."""

    steps: s.Steps = ()


class EditPlan(_Intent, frozen=True, tag="edit"):
    """Put steps beside or in place of a `step`, given by name or number, or of the whole plan."""

    steps: s.Steps = ()
    how: Literal["before", "after", "replace"] = "after"
    step: str | float | None = None
    plan: str | None = None


class SetDestination(_Intent, frozen=True, tag="belong"):
    """From now on such things go `to` there or, with no `to`, are left alone."""

    things: str
    to: str | None = None
    relation: s.Relation = "on"


class DemonstratePlan(_Intent, frozen=True, tag="show"):
    """Begin the demonstration of a whole job."""

    name: str


class AddPhrasing(_Intent, frozen=True, tag="phrasing"):
    """From now on `phrase` means the skill or macro `name`."""

    phrase: str
    name: str


class ListNames(_Intent, frozen=True, tag="inventory"):
    """List what has been taught, or what is in sight."""

    of: Literal["skills", "macros", "places", "objects"]


class Describe(_Intent, frozen=True, tag="describe"):
    """Say what a skill or macro consists of; with no name, the plan last spoken of."""

    name: str | None = None


class Remove(_Intent, frozen=True, tag="remove"):
    """Forget a skill, macro, place or phrasing."""

    name: str
    of: Literal["skills", "macros", "places"] | None = None  # if the speaker said which


class Yes(_Intent, frozen=True, tag="yes"):
    """Agree to the open question."""


class No(_Intent, frozen=True, tag="no"):
    """Decline the open question."""


class Answer(_Intent, frozen=True, tag="answer"):
    """Choose an option, such as "add", "first" or a task's action, even if a skill is so named."""

    option: str


class Choose(_Intent, frozen=True, tag="choose"):
    """Answer "which one?" with an object in the speaker's words."""

    target: str


class GiveLimit(_Intent, frozen=True, tag="limit"):
    """Answer where a plan's rule changes."""

    value: float


class Correct(_Motion, frozen=True, tag="correct"):
    """The last action was wrong, and this is the right one."""

    instead: Step | Answer | Choose


class SetWatching(_Intent, frozen=True, tag="watching"):
    watching: bool


class StartTask(_Motion, frozen=True, tag="start_task"):
    task: str


class Feedback(_Intent, frozen=True, tag="feedback"):
    good: bool


class Hint(_Intent, frozen=True, tag="hint"):
    """The next decision is to be one of these."""

    actions: tuple[str, ...]


class Signal(_Intent, frozen=True, tag="signal"):
    """A word whose meaning the robot has to work out."""

    word: str


class AskMeaning(_Intent, frozen=True, tag="meaning"):
    """What does the robot take this signal to mean?"""

    word: str


class Compare(_Intent, frozen=True, tag="compare"):
    """Ask the teacher which of two ways is better."""


class Coach(_Motion, frozen=True, tag="coach"):
    """Learn a task from feedback."""

    task: str


class Practise(_Motion, frozen=True, tag="practise"):
    name: str
    judge: Literal["comparison", "rating"] = "comparison"


class EndPractice(_Intent, frozen=True, tag="enough"):
    """End practice, and keep the best trial."""


class Advise(_Intent, frozen=True, tag="advise"):
    """Change a stretch of a skill, by default the last that ran, for next time."""

    change: Literal["higher", "lower", "left", "right", "forward", "back", "slower", "faster"]
    where: Literal["there", "start", "middle", "end"] | None = None
    distance: Annotated[float, Meta(gt=0)] | None = None  # metres
    degree: Annotated[float, Meta(ge=0.1, le=4)] = 1.0
    name: str | None = None

    def __post_init__(self) -> None:
        if self.distance and self.change in ("slower", "faster"):
            raise ValueError("a speed has no length")


class AskWhereToShow(_Intent, frozen=True, tag="where_to_show"):
    """Where would the next demonstration help most?"""

    name: str | None = None


class Press(_Intent, frozen=True, tag="press"):
    """Say how hard a skill presses, by default the last that was taught or ran."""

    newtons: Annotated[float, Meta(gt=0, le=1e4)] | None = None
    pressure: Literal["harder", "gentler"] | None = None
    degree: Annotated[float, Meta(ge=0.1, le=4)] = 1.0
    name: str | None = None


class Follow(_Intent, frozen=True, tag="follow"):
    """Say which objects a skill follows, in the speaker's words."""

    first: str
    second: str | None = None
    third: str | None = None
    name: str | None = None


class Ignore(_Intent, frozen=True, tag="ignore"):
    """Say that a skill does not depend on an object."""

    target: str
    name: str | None = None


class SetTeacher(_Intent, frozen=True, tag="teacher"):
    """This is who speaks."""

    name: str


class AskHelp(_Intent, frozen=True, tag="help"):
    """What can be said now?"""


class Thank(_Intent, frozen=True, tag="thanks"):
    """Thank you. It is no praise, and so teaches nothing."""


class AskStatus(_Intent, frozen=True, tag="status"):
    """What are you doing?"""


class Explain(_Intent, frozen=True, tag="explain"):
    """What happened?"""


# A sentence that fits several kinds goes to the first, so a taught name never hides a fixed
# command.
Intent = (
    Stop
    | Pause
    | Yes
    | No
    | Feedback
    | SetWatching
    | Guide
    | ConfirmHolding
    | Record
    | Keyframe
    | Finish
    | Discard
    | EndPractice
    | Compare
    | Undo
    | ListNames
    | AskHelp
    | Thank
    | AskStatus
    | Explain
    | Answer
    | Resume
    | ChangeSpeed
    | Again
    | Gripper
    | Move
    | Touch
    | RunSkill
    | GoTo
    | Put
    | Wait
    | SetSignal
    | StartTask
    | Coach
    | Practise
    | Advise
    | AskWhereToShow
    | Press
    | Follow
    | Ignore
    | Hint
    | Choose
    | GiveLimit
    | Describe
    | Remove
    | Correct
    | RunSteps
    | Otherwise
    | EditPlan
    | SetDestination
    | Signal
    | AskMeaning
    | DemonstratePlan
    | CalibrateCamera
    | ShowTable
    | SetTeacher
    | ShowThing
    | RememberPlace
    | Spell
    | NameSkill
    | AddPhrasing
    | DefinePlan
)

KINDS: dict[str, type[Intent]] = {_kind(kind): kind for kind in get_args(Intent)}
LOOSE_ORDERS = (RunSkill, GoTo, Put)  # can be asked for in one's own words
NAME_GIVING = (NameSkill, Spell, RememberPlace, ShowThing, DefinePlan, DemonstratePlan, SetTeacher)
NAMING = (*NAME_GIVING, AddPhrasing, Signal, AskMeaning)  # hold new words

# What the parts of a sentence can make.
RECORDS: dict[str, type[Struct]] = {
    "which": s.Which,
    **{_kind(kind): kind for kind in (*get_args(s.Condition), *get_args(s.Step))},
}
