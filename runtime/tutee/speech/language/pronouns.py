"""What "it" means in a spoken program."""

from msgspec import structs

from tutee.plans import steps as s

Referent = s.Which | str | None


def resolved(steps: s.Steps, it: Referent = None) -> s.Steps:
    """Outside a loop over things, "it" is the thing last named. ValueError if there is none."""
    result: list[s.Step] = []
    for step in steps:
        if isinstance(step, s.If | s.Until):
            test, inner = _subject_of(step.condition, it or _named_within(step))
            branches = {field: resolved(own, inner) for field, own in s.branches(step).items()}
            result.append(structs.replace(step, condition=test, **branches))
        elif isinstance(step, s.Run) and step.target:
            it = _meant(step.target, it)
            result.append(structs.replace(step, target=it))
        elif isinstance(step, s.Wait) and step.condition:
            test, it = _subject_of(step.condition, it)
            result.append(structs.replace(step, condition=test))
        elif isinstance(step, s.Put):
            it = _meant(step.thing, it)
            result.append(structs.replace(step, thing=it))
        else:
            result.append(step)
    return tuple(result)


def _named_within(step: s.If | s.Until) -> Referent:
    """In "wipe the plate until it is clean", the step is said before its condition."""
    first = next(iter(s.branches(step).values()))[:1] if isinstance(step, s.Until) else ()
    return next(
        (run.target for run in first if isinstance(run, s.Run) and run.target != s.IT), None
    )


def _subject_of(test: s.Condition, it: Referent) -> tuple[s.Condition, Referent]:
    if isinstance(test, s.Reads | s.Counted | s.Wanted) or test.thing == s.Which():
        return test, it
    meant = _meant(test.thing, it)
    thing = s.Which(meant) if isinstance(meant, str) else meant
    return structs.replace(test, thing=thing), thing


def _meant(said: s.Which | str, it: Referent) -> s.Which | str:
    if said != s.IT:
        return said
    if it is None:
        raise ValueError('"it" stands for nothing')
    return it
