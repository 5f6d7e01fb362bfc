"""The sentence file: the built-in one, and a user's that extends or replaces it."""

import string
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tutee.config.settings import read_toml
from tutee.errors import InputError
from tutee.plans.steps import Relation
from tutee.speech.language.intents import KINDS

BUILT_IN = Path(__file__).with_name("english.toml")
CASUAL = BUILT_IN.with_name("casual.toml")


class IntentTemplates(Struct, forbid_unknown_fields=True):
    say: list[str] = []
    ask: list[str] = []
    rare: list[str] = []
    topic: str = "Other"
    does: str = ""
    examples: list[str] = []


class SentencePart(Struct, forbid_unknown_fields=True):
    makes: str
    say: list[str]
    given: dict[str, Any] = {}


class Lexicon(Struct, forbid_unknown_fields=True):
    suffixes: list[str] = []
    fillers: list[str] = []
    minor: list[str] = []
    asides: list[str] = []
    remarks: list[str] = []
    requests: list[str] = []
    request_words: list[str] = []
    questions: list[str] = []
    relations: dict[Relation, list[str]] = {}
    contrasts: list[list[str]] = []


class Sentences(Struct, forbid_unknown_fields=True):
    """The built-in file explains each table."""

    stop_words: list[str]
    negations: list[str]
    intents: dict[str, IntentTemplates]
    rules: dict[str, str]
    exclusions: list[str] = []
    joiners: list[str] = []
    step_joiners: list[str] = []
    any_step: str = ""
    leads: list[str] = []
    point: str = "."
    numbers: dict[str, int | float] = {}
    choices: dict[str, dict[str, str]] = {}
    parts: dict[str, SentencePart] = {}
    plurals: list[tuple[str, str]] = []
    uses: dict[Literal["skill", "place"], list[str]] = {}
    hints: dict[Literal["skill", "place"], list[str]] = {}
    spelling_words: list[str] = []
    letters: dict[str, list[str]] = {}
    sounds: list[tuple[str, str]] = []
    lexicon: Lexicon = msgspec.field(default_factory=Lexicon)
    replies: dict[str, str] = {}
    plans: dict[str, str] = {}


def load(path: Path | None) -> tuple[Sentences, Sentences]:
    """The sentences, and the same with their casual forms.

    Raises InputError, which leaves it to the caller to name the file.
    """
    built_in, own = read_toml(BUILT_IN), read_toml(path) if path else {}
    replace = own.pop("replace", False)
    if not isinstance(replace, bool):
        raise InputError("replace is true or false, without quotes.")
    plain = _merge(
        {key: built_in[key] for key in ("replies", "plans")} if replace else built_in, own
    )
    sentences = _checked(plain, built_in)
    return sentences, sentences if replace else _checked(_merge(plain, read_toml(CASUAL)), built_in)


def _checked(tables: dict[str, Any], built_in: dict[str, Any]) -> Sentences:
    try:
        sentences = msgspec.convert(tables, Sentences)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}. Compare it with {BUILT_IN}.") from None
    if unknown := sentences.intents.keys() - KINDS.keys():
        raise InputError(f"there is no intent {min(unknown)}. Use one of: {', '.join(KINDS)}.")
    for key, reply in sentences.replies.items():
        _check_reply(key, reply, built_in["replies"])
    for key, phrase in sentences.plans.items():
        _check_reply(key, phrase, built_in["plans"])
    return sentences


def _merge(base: Any, own: Any, *, templates: bool = False) -> Any:
    """Lists grow, rules and choices gain alternatives, and other values are replaced."""
    if isinstance(base, dict) and isinstance(own, dict):
        return base | {
            key: _merge(base.get(key), value, templates=templates or key in ("rules", "choices"))
            for key, value in own.items()
        }
    if isinstance(base, list) and isinstance(own, list):
        return base + own
    if templates and isinstance(base, str) and isinstance(own, str):
        return f"{base} | {own}"
    return own


def _check_reply(key: str, reply: str, built_in: dict[str, str]) -> None:
    if key not in built_in:
        raise InputError(f"there is no reply {key}. Use one of: {', '.join(built_in)}.")
    template = string.Template(reply)
    allowed = string.Template(built_in[key]).get_identifiers()
    if not template.is_valid() or not set(template.get_identifiers()) <= set(allowed):
        may_use = ", ".join(f"${name}" for name in allowed) or "nothing"
        raise InputError(f"the reply {key} can fill in {may_use}. Write $$ for a dollar sign.")
