"""Plans in plain words, from the `[plans]` table of the sentence file."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from string import Template

from tutee.config.settings import read_toml
from tutee.plans import steps as s
from tutee.text import is_numbered

BUILT_IN = Path(str(files("tutee"))) / "speech" / "language" / "english.toml"


class Wording:
    """Owns the phrases of one language; by default, those of the built-in sentence file."""

    def __init__(self, phrases: Mapping[str, str] | None = None) -> None:
        self._given = phrases

    @cached_property
    def _phrases(self) -> Mapping[str, str]:
        return self._given or read_toml(BUILT_IN)["plans"]

    def __call__(self, key: str, /, **values: object) -> str:
        """One phrase, with its $placeholders filled in."""
        said = {k: f"{v:g}" if isinstance(v, float) else v for k, v in values.items()}
        text = Template(self._phrases[key]).substitute(said)
        for name in (v for v in values.values() if isinstance(v, str) and is_numbered(v)):
            text = text.replace(Template(self._phrases["the"]).substitute(noun=name), name)
        return text

    def steps(self, steps: Sequence[s.Step]) -> str:
        text = ""
        for before, step in zip([None, *steps], steps, strict=False):
            own = self.heading(step)
            for field, inner in s.branches(step).items():
                key = "otherwise" if field == "otherwise" else "within"
                own = self(key, step=own, steps=self.steps(inner))
            key = "then_after_group" if before and s.branches(before) else "then"
            text = self(key, steps=text, step=own) if before else own
        return text or self("nothing")

    def heading(self, step: s.Step) -> str:
        """One step, without those inside it."""
        match step:
            case s.Run(name, _, times, target):
                if target:
                    key = "run_it" if target == s.IT else "run_at"
                    name = self(key, skill=name, thing=self.thing(target))
                return self("times", step=name, count=times) if times > 1 else name
            case s.GoTo(place):
                return self("go_to", place=place)
            case s.Move(direction, distance):
                return self("move", direction=self(direction), length=self._length(distance))
            case s.Touch(direction, force):
                return self("touch", direction=self(direction), force=force)
            case s.Gripper(opening):
                return self("open_gripper" if opening else "close_gripper")
            case s.Wait(None, seconds):
                return self("wait_second" if seconds == 1 else "wait_seconds", seconds=seconds)
            case s.Wait(test):
                assert test
                return self("wait_anew" if step.anew else "wait", condition=self.condition(test))
            case s.SetSignal(signal, on):
                return self("set_signal" if on else "clear_signal", signal=signal)
            case s.Put(what, other, relation):
                words = {"thing": self.thing(what), "other": self.thing(other)}
                return self("put", relation=self.relation(relation), **words)
            case s.If(test):
                return self("if", condition=self.condition(test))
            case s.Until(test):
                return self("until", condition=self.condition(test))
            case s.Each():
                return self._loop(step)

    def _loop(self, loop: s.Each) -> str:
        text = self("each", things=self.thing(loop.thing, None))
        if loop.at_most:
            key = "as_many_as" if isinstance(loop.at_most, str) else "up_to"
            text = self(key, things=self.thing(loop.thing, None), count=loop.at_most)
        if loop.order:
            text = self("in_order", loop=text, order=self._order(loop.order))
        if loop.given:
            text = self("while", loop=text, condition=self.condition(loop.given))
        return text

    def thing(
        self, which: s.Which | str, article: str | None = "the", it: str | None = None
    ) -> str:
        """`article` is "the", "a" or "no". `it` is the name of the loop's object, if known."""
        if isinstance(which, str):
            is_pointed = which.split()[:1] in (["this"], ["that"])
            return which if is_pointed else self("the", noun=which)
        if which.role:
            text = self("the", noun=it) if it and which.role == "it" else self(which.role)
        else:
            text = which.name or which.words or self("thing")
            if article == "a" and text[0] in self("vowels"):
                article = "an"
            text = self(article, noun=text) if article else text
        text = self._qualified(text, which)
        if which.grid:
            return self._grid(text, which.grid)
        return self("top", thing=text) if which.top else text

    def _qualified(self, text: str, which: s.Which) -> str:
        if which.same:
            text = self("same", thing=text, attribute=which.same)
        if which.named_by:
            text = self("named_by", thing=text, attribute=which.named_by)
        for key, base in (("thing_on", which.on), ("thing_off", which.off)):
            text = self(key, thing=text, other=self.thing(base, "a")) if base else text
        if ranges := [self._range(*each) for each in which.ranges]:
            key = "outside" if which.outside else "measuring"
            text = self(key, thing=text, range=self.listed("and", ranges))
        if which.free:
            relation, words = which.free
            key = "free_of" if words else "free"
            text = self(key, thing=text, other=words, relation=self.relation(relation))
        if which.room:
            words, most = which.room
            key = "room_by" if isinstance(most, str) else "room"
            text = self(key, thing=text, other=words or self("thing"), count=most)
        if which.unused:
            text = self("unused", thing=text, skill=which.unused)
        if which.first:
            key = "first_of_those" if which.is_limited else "first"
            text = self(key, thing=text, order=self._order(which.first))
        if which.without:
            text = self("without", thing=text, words=self.listed("or", which.without))
        return text

    def _range(self, attribute: str, low: float | None, high: float | None) -> str:
        ends = []
        if low is not None:  # a limit that is itself included is stored as just under it
            ends.append(self("from" if round(low, 7) > low else "over", number=round(low, 7)))
        if high is not None:
            ends.append(self("under" if round(high, 7) > high else "to", number=round(high, 7)))
        return self("range", attribute=attribute, ends=self.listed("and", ends)).strip()

    def _grid(self, origin: str, grid: s.Grid) -> str:
        parts = [self("grid", thing=origin, step=self._offset(grid.along))]
        if grid.per_row:
            parts.append(self("grid_row", count=grid.per_row))
        if any(grid.across):
            key = "grid_zigzag" if grid.zigzag else "grid_rows"
            parts.append(self(key, step=self._offset(grid.across)))
        if grid.rows and any(grid.across):
            parts.append(self("grid_row_count", count=grid.rows))
        if grid.rise:
            parts.append(self("grid_layers", length=self._length(grid.rise)))
        if grid.layers and grid.rise:
            parts.append(self("grid_layer_count", count=grid.layers))
        return self.listed("comma", parts)

    def _offset(self, offset: s.Offset) -> str:
        ways = zip(offset, (("back", "forward"), ("right", "left")), strict=True)
        parts = [
            self("offset", length=self._length(abs(metres)), direction=self(names[metres > 0]))
            for metres, names in ways
            if abs(metres) >= 0.005
        ]
        return self.listed("and", parts)

    def _length(self, metres: float) -> str:
        amount = f"{100 * metres:.3g}"
        return self("centimetre" if amount == "1" else "centimetres", amount=amount)

    def _order(self, order: s.Order) -> str:
        key = "greatest" if order.descending else "least"
        if order.values:
            text = self.listed("before", order.values)
        elif (own := f"{key}_{order.attribute}") in self._phrases:
            text = self(own)
        else:
            text = self(key, attribute=order.attribute)
        return self("order_then", order=text, then=self._order(order.then)) if order.then else text

    def relation(self, relation: str) -> str:
        return self(relation.replace(" ", "_"))

    def listed(self, joiner: str, parts: Sequence[str]) -> str:
        return self(joiner).join(parts)

    def condition(self, test: s.Condition, it: str | None = None, that: str | None = None) -> str:
        def said(key: str, **values: object) -> str:
            return self(f"not_{key}" if test.negated else key, **values)

        match test:
            case s.There(s.Which(role="it", within=tuple(within))):
                return said("measures", thing=self.thing(s.IT, it=it), range=self._range(*within))
            case s.There(which):
                return said("there", thing=self.thing(which, "no" if test.negated else "a"))
            case s.Is(which, words):
                return said("is", thing=self.thing(which, it=it), words=words)
            case s.Placed(which, relation, other):
                words = self.relation(relation)
                thing = self.thing(which, it=it)
                return said("placed", thing=thing, relation=words, other=self.thing(other))
            case s.Covered(which):
                thing = self.thing(that if that and which == s.THAT else which, it=it)
                return said("covered", thing=thing)
            case s.Holding(which) if which == s.Which():
                return said("holding_anything")
            case s.Holding(which):
                return said("holding", thing=self.thing(which, it=it))
            case s.Reads(feature, bool(value)):
                return self("true" if value != test.negated else "false", feature=feature)
            case s.Reads(feature, value):
                key = "reads_over" if test.above else "reads_under" if test.below else "reads"
                return said(key, feature=feature, value=value)
            case s.Counted(every):
                return said("counted", count=every)
            case s.Wanted(what):
                return said("wanted", what=what)


ENGLISH = Wording()
worded = ENGLISH.steps
