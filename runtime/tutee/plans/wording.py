"""Plans in plain words, to be read back."""

from collections.abc import Sequence

from tutee.plans import steps as s


def worded(steps: Sequence[s.Step]) -> str:
    text = ""
    for before, step in zip([None, *steps], steps, strict=False):
        text += "" if before is None else "; then " if s.branches(before) else ", then "
        text += heading(step)
        for field, inner in s.branches(step).items():
            text += ("; otherwise " if field == "otherwise" else ", ") + worded(inner)
    return text or "do nothing"


def heading(step: s.Step) -> str:
    """One step, without those inside it."""
    match step:
        case s.Run(name, _, times, target):
            at = f" at {thing(target)}" if target else ""
            return name + (" it" if target == s.IT else at) + f" {times} times" * (times > 1)
        case s.GoTo(place):
            return f"go to {place}"
        case s.Move(direction, distance):
            amount = f"{100 * distance:.3g}"
            return f"move {direction} {amount} centimetre{'s' * (amount != '1')}"
        case s.Touch(direction, force):
            return f"move {direction} until you touch with {force:g} newtons"
        case s.Gripper(opening):
            return f"{'open' if opening else 'close'} the gripper"
        case s.Put(what, other, relation):
            return f"put {thing(what)} {relation} {thing(other)}"
        case s.If(test):
            return f"if {condition(test)}"
        case s.Until(test):
            return f"until {condition(test)}"
        case s.Each(which, _, given, order, at_most):
            each = thing(which, f"up to {at_most} of" if at_most else "each")
            ordered = f", {_first(order)} first" if order else ""
            return f"for {each}{ordered}" + (f", while {condition(given)}" if given else "")


def thing(which: s.Which | str, article: str = "the", it: str | None = None) -> str:
    """`it` is the name of the loop's object, where that is known."""
    if isinstance(which, str):
        return which if which.split()[:1] in (["this"], ["that"]) else f"the {which}"
    if which.role:
        return f"the {it}" if it and which.role == "it" else which.role
    noun = which.name or which.words or "thing"
    if article == "a" and noun[0] in "aeiou":
        article = "an"
    parts = ["the top of"] * which.top + [article, noun]
    if which.same:
        parts.append(f"of the same {which.same}")
    if which.on:
        parts.append(f"on {thing(which.on, 'a')}")
    if which.within:
        attribute, low, high = which.within
        ends = [f"over {low:g}" if low is not None else "", f"up to {high:g}" if high else ""]
        parts.append(f"of {attribute} {' and '.join(filter(None, ends))}")
    if which.free:
        relation, words = which.free
        parts.append(f"with {f'no {words}' if words else 'nothing'} {relation} it")
    if which.first:
        parts.append(f"with {_first(which.first)}")
    if which.without:
        parts.append(f"(not {' or '.join(which.without)})")
    return " ".join(parts)


def condition(test: s.Condition, it: str | None = None) -> str:
    be = "is not" if test.negated else "is"
    match test:
        case s.There(which):
            return f"there is {thing(which, 'no' if test.negated else 'a')}"
        case s.Is(which, words):
            return f"{thing(which, it=it)} {be} {words}"
        case s.Placed(which, relation, other):
            return f"{thing(which, it=it)} {be} {relation} {thing(other)}"
        case s.Covered(which):
            return f"{'nothing' if test.negated else 'something'} is on {thing(which, it=it)}"
        case s.Holding(which) if which == s.Which():
            return f"the gripper {'is empty' if test.negated else 'holds something'}"
        case s.Holding(which):
            return (
                f"the gripper {'does not hold' if test.negated else 'holds'} {thing(which, it=it)}"
            )
        case s.Reads(feature, bool(value)):
            return f"{feature} is {'true' if value != test.negated else 'false'}"
        case s.Reads(feature, value, above):
            said = value if isinstance(value, str) else f"{value:g}"
            return f"{feature} {be} {'over ' * above}{said}"
        case s.Wanted(what):
            return f"you {'do not ' * test.negated}want me to {what}"


def _first(order: s.Order) -> str:
    if order.values:
        return " before ".join(order.values)
    return f"the {'greatest' if order.descending else 'least'} {order.attribute}"
