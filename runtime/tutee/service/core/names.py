"""Names that users give. Case, spacing and how a letter is encoded make no different one."""

import difflib
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass

from msgspec import Struct

from tutee.errors import InputError, TuteeError
from tutee.text import is_plain

MAX_NAMED = 5  # in a refusal, which may be spoken
LONGEST = 100  # characters, as in protocol.types.Name

Warnings = Callable[[str], list[str]]  # about a new name


class Named(Struct):
    notes: list[str]  # warnings about a new name, such as that it sounds like an everyday word


@dataclass
class Namespace:
    """Skills and macros are asked for in the same words, so no two of them share a name."""

    kinds: dict[str, Collection[str]]
    stop_words: Collection[str]
    warnings: Warnings

    def __contains__(self, name: str) -> bool:
        return any(name in known for known in self.kinds.values())

    def find(self, name: str) -> str:
        """As `spelled`, among every kind."""
        if name in self:
            return name
        return spelled(name, [each for known in self.kinds.values() for each in known])

    def is_free(self, name: str) -> bool:
        return self.find(name) not in self

    def notes_if_new(self, name: str) -> list[str]:
        return self.warnings(name) if self.is_free(name) else []

    def claim(self, name: str, kind: str | None = None) -> str:
        """The spelling under which to store it. Only one of this `kind` may have it already."""
        name = self.find(name)
        for other, known in self.kinds.items():
            if other != kind and name in known:
                raise InputError(f"There is a {other} called {name} already.", "name_taken")
        if _folded(name).strip(".!") in self.stop_words:
            raise InputError(f"Saying {name!r} stops the robot. Choose another name.", "bad_name")
        if len(name) > LONGEST:
            raise InputError(f"A name may have {LONGEST} characters. Shorten it.", "bad_name")
        return name


def spelled(name: str, known: Collection[str]) -> str:
    """The known name that this one means, or else this one, tidied."""
    if name in known:
        return name
    tidy = " ".join(name.split())
    if not tidy or not tidy.isprintable():
        raise InputError(f"{name!r} cannot be a name. Use printable characters.", "bad_name")
    folded = _folded(tidy)
    return next((each for each in known if _folded(each) == folded), tidy)


def check_plain(*names: str) -> None:
    """For names that are kept exactly as a client gives them."""
    for name in names:
        if not is_plain(name):
            raise InputError(f"{name!r} cannot be a name. Use printable characters.", "bad_name")


def look_up(name: str, known: Collection[str], kind: str) -> str:
    if (found := spelled(name, known)) in known:
        return found
    if near := difflib.get_close_matches(found, known, n=1):
        hint = f"Did you mean {near[0]!r}?"
    elif known:
        more = " and others" if len(known) > MAX_NAMED else ""
        hint = f"I know {', '.join(sorted(known)[:MAX_NAMED])}{more}."
    else:
        hint = "There is none yet."
    raise TuteeError(f"unknown_{kind}", f"There is no {kind} called {found!r}. {hint}")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
