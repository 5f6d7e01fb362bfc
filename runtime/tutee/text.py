"""Users' text stays text, in a log and on a terminal."""

import re

# Control characters, line and paragraph separators, and overrides of the writing direction.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def is_plain(text: str) -> bool:
    return not _CONTROL.search(text)


def escaped(text: str) -> str:
    """One line, in which each control character is spelt out as Python would."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def escaped_lines(text: str) -> str:
    return "\n".join(map(escaped, text.split("\n")))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the capitals within a name alone."""
    return text[:1].upper() + text[1:]


def is_numbered(name: str) -> bool:
    """Such a name takes no article: "the cube", but "cube 1"."""
    return name.rpartition(" ")[2].isdecimal()


def the(name: str) -> str:
    return name if is_numbered(name) else f"the {name}"


def subject(name: str) -> str:
    """As `the`, to begin a sentence."""
    return capitalised(the(name))
