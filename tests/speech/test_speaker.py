import asyncio

from tutee.speech.heard import ANSWERS
from tutee.speech.speaker import Speaker, default_command


class Told(list):
    """Stands in for the speech process, and keeps what it is told."""

    set_speaking = open_window = list.append


def speak(command, *texts, question=False):
    async def story():
        speaker = Speaker(told, command)
        for text in texts:
            speaker.say(text, question=question)
        await speaker.finished()
        return speaker

    told = Told()
    return asyncio.run(story()), told


def test_text_stays_text_and_only_the_newest_replies_wait(tmp_path):
    texts = ["stale", "--version", "$(echo hello); `id`", "café", "-w x"]
    speak(["tee", "-a", tmp_path / "said"], *texts)
    assert (tmp_path / "said").read_text().splitlines() == texts[1:]


def test_the_window_opens_once_a_question_has_been_spoken(tmp_path):
    speaker, told = speak([*default_command(), "-w", tmp_path / "said.wav"], "Sure?", question=True)
    assert (told[0], *told[-2:]) == ("Sure?", None, ANSWERS)
    assert speaker.problem is None
    assert (tmp_path / "said.wav").stat().st_size > 10_000


def test_questions_can_be_answered_with_no_voice_or_a_broken_one():
    assert speak([], "Sure?", question=True)[1] == [ANSWERS]
    for command, cause in ((["no-such-voice"], "cannot be run"), (["false"], "status 1")):
        speaker, told = speak(command, "Sure?", question=True)
        assert cause in speaker.problem
        assert told[-2:] == [None, ANSWERS]


def test_interrupting_silences_it_and_drops_what_waits():
    async def story():
        speaker = Speaker(told, ["sleep", "600"])
        speaker.say("one")
        speaker.say("two")
        await asyncio.sleep(0.05)
        await speaker.close()
        assert speaker.problem is None

    told = Told()
    asyncio.run(story())
    assert told == ["one", None]
