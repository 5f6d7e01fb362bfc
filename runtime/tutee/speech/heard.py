"""What listening yields."""

from msgspec import Struct

from tutee.speech.language import Intent
from tutee.speech.language.gaps import Gap
from tutee.speech.language.intents import STEP_KINDS

# Kinds of intent that answer a question.
ANSWERS = ("yes", "no", "answer", "choose", "correct", "again", "guide", "otherwise", "feedback")
FEEDBACK = ("feedback", "correct", "hint", "signal")  # kinds that judge the last action
STEPS = (*STEP_KINDS, "sequence")  # kinds that fill the gap in a program
WINDOW = 5.0  # seconds for which they need no wake word


class Heard(Struct, frozen=True, tag=True):
    """Something said to the robot."""

    at: float  # seconds of audio consumed when it was decided
    text: str  # without the wake word
    intent: Intent | None  # None if it is no known sentence, which may call for "did you mean"
    addressed: bool = False  # by the wake word
    # Some of the text is a guess from the whole dictionary. It may be kept as a name or asked
    # about, but never parsed into a motion.
    open_vocabulary: bool = False
    # With no intent: the order that the text sounds like. Ask before acting on it.
    sounds_like: Intent | None = None
    gap: Gap | None = None  # with no intent: a program of which only this part is in doubt
    # A stop that came while the robot was itself saying something like it ("Stopped."). It halts
    # whatever moves, since it may be a person's, and calls for nothing else: above all no reply.
    may_be_echo: bool = False
    began: float = 0.0  # seconds of audio consumed when the sentence began
    said_at: float = 0.0  # the same on the daemon's clock, for the microphone

    @property
    def moves(self) -> bool:
        return self.intent is not None and self.intent.moves
