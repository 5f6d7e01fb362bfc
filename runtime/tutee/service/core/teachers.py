"""Who is teaching now. Whatever is taught without a name of its own is theirs."""

from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.names import spelled


class Teacher(Broadcast):
    topic = "teacher"
    teacher: str


class Teachers:
    """Owns who is teaching, and the names of those who have."""

    def __init__(self, events: Events) -> None:
        self.current = ""  # nobody in particular, as after each start
        self.known: set[str] = set()  # as first spelt, since speech has no capitals
        self._events = events

    @method("teacher.set")
    def take_over(self, teacher: Name | None) -> Teacher:
        """Sets the teacher's name, or nil for no particular teacher. This also ends watching."""
        name = spelled(teacher, self.known) if teacher else ""
        self.known.add(name)
        if name != self.current:
            self.current = name
            self._events.publish(Teacher(name))
        return Teacher(name)
