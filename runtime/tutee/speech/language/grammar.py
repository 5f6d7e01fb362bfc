"""The sentence file's templates, compiled to patterns that yield intents."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, cast, get_args, get_origin

import msgspec
from msgspec import Struct

from tutee.errors import InputError
from tutee.speech.language.intents import KINDS, RECORDS, STEP_KINDS, DefinePlan, Intent, RunSteps
from tutee.speech.language.patterns import (
    Capture,
    Chain,
    Chart,
    Either,
    Fields,
    FixedWord,
    Free,
    KnownName,
    Pattern,
    Repeat,
)
from tutee.speech.language.pronouns import resolved
from tutee.speech.language.sentence_file import Sentences
from tutee.speech.language.vocabulary import NAME_SLOTS
from tutee.speech.language.words import Numbers, bare

_PIECE = re.compile(r"\{[^{}]*\}|<[^<>]*>|[^\s(){}<>\[\]|*]+|\S")
_CLOSERS = {"(": ")", "[": "]"}
_BUILT_IN_SLOTS = ("text", "number", "object", "kind", "kinds", "step")
_MAX_NESTING = 60


class Reading(NamedTuple):
    intent: Intent
    free_text: range  # the positions of the words that are a new name


@dataclass
class _Constant:
    value: str

    def __call__(self, *_: object) -> str:
        return self.value


class Grammar:
    """Lists of sentence patterns, for `read`.

    `understood` is all that can be said, and `expected` the part that a recogniser listens for.
    `doubtful` is what the robot asks about first, and `near` takes any words for the name of a
    skill. `address` matches the wake word, and `frame` what may come before and after a sentence.
    """

    def __init__(self, sentences: Sentences, numbers: Numbers, wake_word: str) -> None:
        self._sentences = sentences
        self._numbers = numbers
        self.words: set[str] = set()  # all that the templates hold
        self._compiled: dict[str, Pattern] = {"<wake>": self._literal(wake_word)}
        self._open: list[str] = []
        self._unused = {*sentences.rules, *sentences.choices, *sentences.parts}
        kinds = {kind: sentences.intents[kind] for kind in KINDS if kind in sentences.intents}
        stops = self._intent("stop", sentences.stop_words)
        self.expected = [self._framed(kind) for kind in (stops, *map(self._kind, kinds))]
        rare = [self._intent(kind, own.rare) for kind, own in kinds.items() if own.rare]
        self.understood = [*self.expected, *map(self._framed, rare)]
        asked = [self._intent(kind, own.ask) for kind, own in kinds.items() if own.ask]
        self.doubtful = [*map(self._framed, asked)]
        self.near = [self._framed(self._intent("run", ["<near>"]))]
        self.frame = self._rule("before"), self._rule("after")
        self.address = self._rule("address")
        if self._unused:
            raise InputError(f"no sentence uses {min(self._unused)}. Respell it, or remove it.")

    def _framed(self, sentence: Pattern) -> Pattern:
        return Chain([self._rule("before"), sentence, self._rule("after")])

    def _rule(self, name: str) -> Pattern:
        if name not in self._sentences.rules and f"<{name}>" not in self._compiled:
            raise InputError(f"there is no rule <{name}>. Add it under [rules].")
        self._unused.discard(name)
        return self._once(f"<{name}>", lambda: self._template(self._sentences.rules[name]))

    def _template(self, text: str) -> Pattern:
        try:
            return self._alternatives(_PIECE.findall(text)[::-1], closer=None)
        except SyntaxError as error:
            raise InputError(f'"{text}" {error.msg}. Check its brackets.') from None

    def _once(self, name: str, make: Callable[[], Pattern]) -> Pattern:
        if name not in self._compiled:
            if name in self._open:
                raise InputError(f"{name} holds itself. Write a repeat with * instead.")
            self._compiled[name] = self._inside(name, make)
        return self._compiled[name]

    def _inside(self, name: str, make: Callable[[], Pattern]) -> Pattern:
        if len(self._open) >= _MAX_NESTING:
            raise InputError(f"{self._open[0]} nests over {_MAX_NESTING} deep. Flatten it.")
        self._open.append(name)
        pattern = make()
        self._open.pop()
        return pattern

    def _alternatives(self, pieces: list[str], closer: str | None) -> Pattern:
        chains: list[list[Pattern]] = [[]]
        while (piece := pieces.pop() if pieces else None) != closer:
            if piece is None:
                raise SyntaxError(f"lacks a {closer}")
            if piece == "|":
                chains.append([])
            elif piece == "*" and chains[-1] and not isinstance(chains[-1][-1], Repeat):
                chains[-1][-1] = Repeat(chains[-1][-1])
            else:
                chains[-1].append(self._item(piece, pieces))
        if not all(chains):
            raise SyntaxError("has an empty alternative")
        options = [parts[0] if len(parts) == 1 else Chain(parts) for parts in chains]
        return options[0] if len(options) == 1 else Either(options)

    def _item(self, piece: str, pieces: list[str]) -> Pattern:
        if piece in _CLOSERS:
            inner = self._inside(piece, lambda: self._alternatives(pieces, _CLOSERS[piece]))
            return inner if piece == "(" else Either([inner, Chain([])])
        if piece in "{}<>)]*":
            raise SyntaxError(f"has a stray {piece}")
        if piece.startswith("<"):
            return self._rule(piece[1:-1].strip())
        if piece.startswith("{"):
            field, _, slot = piece[1:-1].replace(" ", "").partition(":")
            return self._once(piece, lambda: self._slot(field, slot or field))
        return self._literal(piece)

    def _literal(self, text: str) -> Pattern:
        said = self._numbers.words(text)
        self.words.update(bare(said))
        words: list[Pattern] = [FixedWord(*forms) for forms in zip(said, bare(said), strict=True)]
        return words[0] if len(words) == 1 else Chain(words)

    def _slot(self, field: str, slot: str) -> Pattern:
        if slot in self._sentences.choices:
            self._unused.discard(slot)
            return Either(
                [
                    Capture(field, self._template(template), _Constant(value))
                    for value, template in self._sentences.choices[slot].items()
                ]
            )
        if slot in self._sentences.parts:
            return Capture(field, self._once(f"[{slot}]", partial(self._part, slot)), _only)
        if slot in NAME_SLOTS:
            return KnownName(field, slot)
        if slot == "text":
            return Free(field)
        if slot == "number":
            return Capture(field, self._rule(slot), self._number)
        if slot == "object":
            return Capture(field, self._rule(slot), lambda chart, at, _: " ".join(chart.words[at]))
        if slot in ("kind", "kinds"):  # in the singular, as the world model has it
            return Capture(field, self._rule(slot), _meanings)
        if slot == "step" or slot in KINDS:
            wanted = STEP_KINDS if slot == "step" else [slot]
            kinds = [self._kind(kind) for kind in wanted if kind in self._sentences.intents]
            return Capture(field, Either(kinds), _only)
        slots = [*self._sentences.choices, *self._sentences.parts, *NAME_SLOTS, *_BUILT_IN_SLOTS]
        raise InputError(f"there is no slot {{{slot}}}. Use one of: {', '.join(slots)}.")

    def _number(self, chart: Chart, at: slice, _: Fields) -> float:
        return self._numbers.value(chart.words[at])

    def _kind(self, kind: str) -> Pattern:
        return self._once(kind, lambda: self._intent(kind, self._sentences.intents[kind].say))

    def _intent(self, kind: str, templates: list[str]) -> Pattern:
        return self._record(kind, KINDS[kind], templates, {})

    def _part(self, name: str) -> Pattern:
        self._unused.discard(name)
        part = self._sentences.parts[name]
        if part.makes not in RECORDS:
            raise InputError(f"a part cannot make {part.makes}. Use one of: {', '.join(RECORDS)}.")
        return self._record(name, RECORDS[part.makes], part.say, part.given)

    def _record(
        self, name: str, kind: type[Struct], templates: list[str], given: Mapping[str, Any]
    ) -> Pattern:
        patterns = [self._template(template) for template in templates]
        for template, pattern in zip(templates, patterns, strict=True):
            _check_fields(name, kind, template, pattern, given)
        return Capture("intent", Either(patterns), partial(self._make, kind, given))

    def _make(
        self, kind: type[Struct], given: Mapping[str, Any], chart: Chart, at: slice, fields: Fields
    ) -> Reading | None:
        if at.start == at.stop:  # a template whose every part is optional
            return None
        values: dict[str, Any] = {}
        free_text = range(0)
        for field, value in fields:
            if isinstance(value, Reading):
                value = value.intent
            elif isinstance(value, slice):
                free_text, said = range(value.start, value.stop), chart.words[value]
                # A macro's name must not swallow steps that were not understood.
                if "steps" in kind.__struct_fields__ and (
                    set(said) & set(self._sentences.joiners)
                    or chart.pauses.intersection(free_text[1:])
                ):
                    return None
                reserved = " ".join([*self._sentences.joiners, *self._sentences.negations])
                if field == "signal" and set(bare(said)) & set(bare(self._numbers.words(reserved))):
                    return None  # nothing checks its name later, as it does a skill's
                value = " ".join(said)
            if field in _lists_of(kind):
                values.setdefault(field, []).append(value)
            elif field in values:  # "slower faster", "twice three times"
                return None
            else:
                values[field] = value
        try:
            if "unit" in values:
                values["seconds" if "seconds" in kind.__struct_fields__ else "distance"] = round(
                    float(values.pop("amount")) * float(values.pop("unit")), 9
                )
            made = msgspec.convert(msgspec.to_builtins({**given, **values}), kind, strict=False)
            if isinstance(made, RunSteps | DefinePlan):
                made = msgspec.structs.replace(made, steps=resolved(made.steps))
            return Reading(cast(Intent, made), free_text)
        except (ValueError, TypeError, KeyError, msgspec.ValidationError):  # "zero times"
            return None


def _only(_: Chart, __: slice, fields: Fields) -> object:
    return fields[0][1]


def _meanings(_: Chart, __: slice, fields: Fields) -> str:
    return " ".join(str(value) for _, value in fields)


@cache
def _fields_of(kind: type[Struct]) -> tuple[msgspec.structs.FieldInfo, ...]:
    return msgspec.structs.fields(kind)


@cache
def _lists_of(kind: type[Struct]) -> set[str]:
    """The fields that a template may fill many times."""
    return {
        field.name
        for field in _fields_of(kind)
        if any(get_origin(each) is tuple for each in (field.type, *get_args(field.type)))
    }


def read(chart: Chart, sentences: list[Pattern]) -> Reading | None:
    """The reading of the whole utterance that leaves the fewest words as free text."""
    matches = filter(None, map(chart.whole, sentences))
    readings = [cast(Reading, dict(fields)["intent"]) for fields in matches]
    return min(readings, key=lambda reading: len(reading.free_text), default=None)


def _check_fields(
    kind: str, record: type[Struct], template: str, pattern: Pattern, given: Mapping[str, Any]
) -> None:
    """A slot that does not suit its intent would make a sentence that never matches."""
    fields = _fields_of(record)
    types = {field.name: field.type for field in fields}
    if "distance" in types or "seconds" in types:
        types |= {"amount": float, "unit": float}
    slots = _slots_of(pattern, seen=set())
    for slot in slots:
        if slot.field not in types:
            takes = ", ".join(types) or "nothing"
            raise InputError(f'"{template}" fills {slot.field}, but {kind} takes {takes}.')
        if isinstance(slot, Capture) and isinstance(slot.value, _Constant):
            try:
                msgspec.convert(slot.value.value, types[slot.field], strict=False)
            except msgspec.ValidationError as error:
                choice = f"the choice {slot.value.value}"
                raise InputError(f"{choice} is no {slot.field} for {kind} ({error}).") from None
    filled = {*given, *(slot.field for slot in slots)}
    if missing := {field.name for field in fields if field.required} - filled:
        raise InputError(f'"{template}" gives no {min(missing)}, which {kind} needs. Add its slot.')


def _slots_of(pattern: Pattern, seen: set[Pattern]) -> list[KnownName | Free | Capture]:
    if pattern in seen:
        return []
    seen.add(pattern)
    match pattern:
        case Chain(parts) | Either(parts):
            return [slot for part in parts for slot in _slots_of(part, seen)]
        case Repeat(part):
            return _slots_of(part, seen)
        case FixedWord():
            return []
        case _:
            return [pattern]
