"""Names that are stored must outlast the renaming of any class or attribute."""

from typing import get_args

from msgspec import msgpack, structs

from tutee.plans import steps as s
from tutee.plans.edits import Amendment
from tutee.plans.goals import GoalAnswer
from tutee.plans.recovery import Failure, Recovery
from tutee.plans.situation import Roles
from tutee.service.plans.runner import UnfinishedRun
from tutee.service.skills.library import SkillEntry
from tutee.service.skills.records import Fit
from tutee.service.tasks.feedback.records import SavedExperience
from tutee.speech.language import Language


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
    assert fields(SavedExperience) >= {"unit", "lived", "silent", "moves"}


def test_a_released_recovery_and_answer_are_found_by_their_english_words_and_new_ones_by_none():
    need, place = s.Covered(s.IT, negated=True), s.Placed(s.IT, "on", s.Which("bin"))
    failure = Failure("unready", need, "Etwas liegt darauf.", "1", Roles())
    for about in ("nothing is on it", need):
        stored = msgpack.encode({"cause": "unready", "about": about, "steps": []})
        assert msgpack.decode(stored, type=Recovery).is_for(failure)
    assert not Recovery("unready", "the gripper is empty", ()).is_for(failure)
    for where in ("on the bin", place):
        answer = {"name": "cup", "thing": {"place": [0, 0, 0]}, "place": where, "belongs": True}
        assert msgpack.decode(msgpack.encode(answer), type=GoalAnswer).is_about(place)


def test_a_sentence_file_translates_the_read_back(tmp_path):
    file = tmp_path / "sentences.toml"
    file.write_text('[plans]\nthen = "$steps, dann $step"\nwait_seconds = "$seconds s warten"')
    steps = [s.Run("winken"), s.Wait(seconds=5.0)]
    assert Language(file).wording.steps(steps) == "winken, dann 5 s warten"
