"""The real speech process, with real PyAudio where there is a microphone."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.speech import PulseAudio, alsa_pipe, join, model_folder, wav_bytes
from tutee.errors import InputError, TuteeError
from tutee.processes.supervisor import Supervisor
from tutee.speech.heard import ANSWERS
from tutee.speech.language import Vocabulary, intents
from tutee.speech.messages import SpeechProcessSettings
from tutee.speech.process_handler import SpeechProcess

CLEANING = intents.RunSkill("cleaning")


@contextlib.asynccontextmanager
async def running(model=None, microphone=None):
    heard, hearing = [], []
    settings = SpeechProcessSettings(
        str(model or model_folder()), microphone, "robot", None, transcriber=False
    )
    speech = SpeechProcess(Supervisor(), settings, heard.append, hearing.append)
    speech.set_vocabulary(Vocabulary(skills=["cleaning"]))
    speech.start()
    try:
        yield speech, heard, hearing
    finally:
        await speech.close()


async def hear(speech, wav, act=lambda heard: asyncio.sleep(0)):
    results = []

    async def on_heard(heard):
        results.append(heard)
        await act(heard)

    await speech.hear(wav, on_heard)
    return results


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


def use(environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)


def test_a_file_waits_for_each_result_to_be_acted_on():
    async def story():
        async with running() as (speech, _, _):

            async def ask(heard):
                await asyncio.sleep(0.3)
                speech.open_window(ANSWERS)

            with pytest.raises(InputError, match="not a WAV"):
                await hear(speech, b"junk")
            results = await hear(speech, wav_bytes(join("robot, do cleaning", 0.8, "yes")), ask)
            assert [heard.intent for heard in results] == [CLEANING, intents.Yes()]
            pid = speech.pid
        assert not psutil.pid_exists(pid)
        with pytest.raises(TuteeError, match="not running"):
            await hear(speech, wav_bytes(join(0.1)))

    asyncio.run(story())


def test_it_recovers_from_a_crash_and_a_freeze_with_its_vocabulary():
    async def story():
        async with running() as (speech, _, _):
            wav = wav_bytes(join("robot, do cleaning"))
            for number in (signal.SIGKILL, signal.SIGSTOP):
                await until(lambda: speech.status.model)
                os.kill(speech.pid, number)
                with pytest.raises(TuteeError, match="crashed or froze"):
                    await hear(speech, wav)
            assert [each.intent for each in await hear(speech, wav)] == [CLEANING]

    asyncio.run(story())


def test_a_process_that_only_waits_for_a_core_is_kept(monkeypatch):
    monkeypatch.setattr("tutee.processes.child.Child.cpu_usage", lambda child: (True, 0.0))

    async def story():
        async with running("none") as (speech, _, _):
            await until(lambda: not speech.status.loading)
            pid = speech.pid
            os.kill(pid, signal.SIGSTOP)
            await until(lambda: "overloaded" in speech.status.problem)
            os.kill(pid, signal.SIGCONT)
            await until(lambda: "no speech model" in speech.status.problem)
            assert speech.pid == pid

    asyncio.run(story())


def test_a_missing_or_damaged_model_is_explained_and_a_good_one_picked_up(tmp_path):
    async def story():
        folder = tmp_path / "model"
        async with running(folder) as (speech, _, _):
            with pytest.raises(TuteeError, match="tutee voice install"):
                await hear(speech, wav_bytes(join(0.1)))
            shutil.copytree(model_folder(), tmp_path / "bad", copy_function=os.symlink)
            (tmp_path / "bad/am/final.mdl").unlink()
            (tmp_path / "bad/am/final.mdl").write_text("junk")
            (tmp_path / "bad").rename(folder)
            await until(lambda: "damaged" in speech.status.problem)
            folder.rename(tmp_path / "bad")
            folder.symlink_to(model_folder())
            await until(lambda: speech.status.model)
            assert speech.status.problem is None

    asyncio.run(story())


def test_the_service_loads_no_sound_library_and_its_death_ends_the_process(tmp_path):
    service = (
        "import asyncio, os, sys\n"
        "from tutee.speech.messages import SpeechProcessSettings as Settings\n"
        "from tutee.speech.process_handler import SpeechProcess, Supervisor\n"
        "async def main():\n"
        "    speech = SpeechProcess(Supervisor(), Settings('none', None, 'robot', None), print)\n"
        "    speech.start()\n"
        "    print(speech.pid, bool({'vosk', 'soundfile', 'soxr'} & {*sys.modules}), flush=True)\n"
        "    os._exit(0)\n"
        "asyncio.run(main())"
    )
    # The child shares stderr, so this returns only once that has ended too.
    ran = subprocess.run(
        [sys.executable, "-c", service], capture_output=True, cwd=tmp_path, timeout=60
    )
    assert ran.stdout.split()[1] == b"False"
    assert ran.stderr == b""


def test_a_microphone_that_is_unplugged_and_plugged_in_again(monkeypatch):
    async def story(pulse):
        async with running(microphone="PULSE") as (speech, heard, hearing):
            await until(lambda: hearing)
            assert speech.status.microphone == "pulse"
            pulse.unplug()
            await until(lambda: len(hearing) > 1)
            assert not hearing[1].hearing
            assert hearing[1].problem
            await asyncio.to_thread(pulse.plug_in)
            await until(lambda: speech.status.hearing)
            await asyncio.to_thread(pulse.play, join(0.5, "robot, do cleaning", 0.5))
            await until(lambda: heard)
            assert heard[0].intent == CLEANING

    with PulseAudio() as pulse:
        use(pulse.environment, monkeypatch)
        asyncio.run(story(pulse))


def test_the_default_microphone_and_a_wrong_name(tmp_path, monkeypatch):
    async def story(play):
        async with running(microphone="Yeti") as (speech, _, _):
            await until(lambda: speech.status.model)
            assert 'named "Yeti"' in speech.status.problem
            assert '"default"' in speech.status.problem
        async with running(microphone="") as (speech, heard, _):
            await until(lambda: speech.status.hearing)
            play(join(0.3, "stop"))
            await until(lambda: heard)
            assert heard[0].intent == intents.Stop()

    with alsa_pipe(tmp_path) as (environment, play):
        use(environment, monkeypatch)
        asyncio.run(story(play))
