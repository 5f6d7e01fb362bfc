"""Names that are stored must outlast the renaming of any class or attribute."""

from typing import get_args

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.edits import Amendment
from tutee.service.plans.runner import UnfinishedRun
from tutee.service.skills.fitting import Fit
from tutee.service.skills.library import SkillEntry


def tags(union):
    return {kind.__struct_config__.tag for kind in get_args(union)}


def fields(kind):
    return {each.encode_name for each in structs.fields(kind)}


def test_the_released_tags_and_fields_are_still_read():
    assert tags(s.Step) >= {"run", "go_to", "move", "gripper", "put", "if", "until", "each"}
    assert tags(s.Condition) >= {"there", "is", "placed", "covered", "holding", "reads", "wanted"}
    assert tags(Amendment) >= {"Edit", "Correction"}
    assert fields(Fit) >= {"recipe", "taught"}
    assert "recipe" in fields(SkillEntry)
    assert "bookmark" in fields(UnfinishedRun)
