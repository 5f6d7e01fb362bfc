"""Commands for talking to the robot, and for setting up its hearing."""

from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tutee.cli.common import Connect, Json, app, call, show, tell
from tutee.config.folders import own_folders
from tutee.errors import InputError, TuteeError
from tutee.text import escaped

if TYPE_CHECKING:
    from tutee.config.settings import SpeechSettings
    from tutee.speech.language import Language, Vocabulary

voice = typer.Typer(help="Set up and try the robot's hearing.", no_args_is_help=True)
app.add_typer(voice, name="voice")


@app.command()
def say(text: list[str], as_json: Json = False, connect: Connect = None) -> None:
    """Give a typed instruction, as if it were spoken. It needs no wake word."""
    turn = call(connect, "speech.say", text=" ".join(text))
    show(turn, as_json, escaped(turn["reply"]))
    if turn.get("refused") == "question_changed":
        tell(f"Reply with `tutee answer ANSWER --question {turn['question']}`.")
    if turn.get("refused"):
        raise typer.Exit(1)


@app.command()
def hear(
    file: Annotated[Path, typer.Argument(help="A WAV file.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="No daemon, and no motion.")] = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Send a sound file through the microphone's own path."""
    try:
        wav = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    turns = _hear_offline(wav) if dry_run else call(connect, "speech.hear", wav=wav)
    heard = refused = False
    for turn in turns:
        show(turn, as_json, _turn_text)
        heard, refused = True, refused or turn.get("refused") in ("disabled", "fault")
    if not (heard or as_json):
        print("Nothing in it was said to the robot.")
    if refused:
        raise typer.Exit(1)


@voice.command()
def install(
    source: Annotated[str | None, typer.Argument(help="A zip, a folder or a URL.")] = None,
    sha256: Annotated[str | None, typer.Option(help="The zip's checksum.")] = None,
    if_needed: Annotated[
        bool, typer.Option("--if-needed", help="Only with a microphone, and no model yet.")
    ] = False,
) -> None:
    """Fetch and verify the speech model (40 MB), and those of the extra `language` (90 MB)."""
    from tutee.speech.hub_models import EMBEDDINGS, EXTRA, TRANSCRIBER

    settings = _settings()
    folder = settings.model_folder(own_folders())
    if if_needed and (folder.exists() or not _has_microphone()):
        return
    choices = (TRANSCRIBER, settings.transcriber), (EMBEDDINGS, settings.embeddings)
    try:
        for model, choice in choices:
            if choice is True and EXTRA.is_installed():
                model.download()
                print(f"{model.repository} is in Hugging Face's cache.")
    finally:  # last, since a running daemon loads its models once this one is there
        _install_vosk_model(folder, source, sha256)
    if not EXTRA.is_installed():
        print(f"More models hear better and understand your own words. {EXTRA.advice}")


@voice.command("test")
def try_microphone(
    microphone: Annotated[str | None, typer.Option(help="Part of its name.")] = None,
    seconds: Annotated[float, typer.Option(help="For how long.")] = float("inf"),
) -> None:
    """Show the microphone's level, and what is heard. Nothing moves."""
    from rich.console import Console
    from rich.text import Text

    from tutee.speech.offline import monitor

    settings, console = _settings(), Console()
    name = settings.microphone_name or "" if microphone is None else microphone
    print(f'Say "{settings.wake_word}, what can you do", or "stop". Ctrl-C ends this.')
    loudest = -90.0
    with console.status("") as line, suppress(KeyboardInterrupt):
        for sample in monitor(*_offline_setup(settings), name):
            loudest = max(loudest, sample.level)
            bar = "█" * round(max(sample.level + 60, 0) / 2)
            line.update(Text(f"{sample.microphone}  {sample.level:4.0f} dB  {bar}"))
            for heard in sample.heard:
                console.print(Text(_turn_text(_as_turn(heard))))
            if sample.at >= seconds:
                break
    print(f"The loudest sound was {loudest:.0f} dB. Speech should reach -30 dB.")


@voice.command("microphones")
def list_microphones(as_json: Json = False) -> None:
    """List the names that [speech] microphone can choose from."""
    from tutee.speech.microphone import microphones

    show(microphones(), as_json, lambda names: "\n".join(names) or "There is no microphone.")


def _install_vosk_model(folder: Path, source: str | None, sha256: str | None) -> None:
    from rich.progress import DownloadColumn, Progress

    from tutee.speech.install import MODEL_URL, install_model

    with Progress(*Progress.get_default_columns(), DownloadColumn(), transient=True) as bar:
        task = bar.add_task("Speech model", total=None)
        install_model(
            folder,
            source or MODEL_URL,
            sha256,
            lambda done, total: bar.update(task, completed=done, total=total),
        )
    print(f"The model is in {folder}. Try it with `tutee voice test`.")


def _has_microphone() -> bool:
    from tutee.speech.microphone import microphones

    try:
        return bool(microphones())
    except TuteeError:
        return False


def _settings() -> "SpeechSettings":
    from tutee.config.settings import own_settings

    return own_settings().speech


def _offline_setup(settings: "SpeechSettings") -> "tuple[Path, Language, Vocabulary, str | bool]":
    """What listening needs when there is no daemon."""
    from tutee.service.dialogue.vocabulary import stored_vocabulary
    from tutee.speech.language import Language, Vocabulary
    from tutee.store import Store

    folders, vocabulary = own_folders(), Vocabulary()
    if folders.store.exists():
        with closing(Store(folders.store)) as store:
            vocabulary = stored_vocabulary(store)
    language = Language(settings.sentences_file(folders), settings.wake_word)
    return (
        settings.model_folder(folders),
        language,
        vocabulary,
        settings.transcriber_choice(folders),
    )


def _hear_offline(wav: bytes) -> Any:
    from tutee.speech.offline import hear_file

    return map(_as_turn, hear_file(wav, *_offline_setup(_settings())))


def _as_turn(heard: Any) -> dict[str, Any]:
    from msgspec import to_builtins

    turn = {"at": heard.at, "text": heard.text, "intent": to_builtins(heard.intent)}
    asked = {"sounds_like": to_builtins(heard.sounds_like)} if heard.sounds_like else {}
    return {**turn, "moves": heard.moves, **asked}


def _turn_text(turn: dict[str, Any]) -> str:
    kind = turn["intent"]["kind"] if turn["intent"] else "not understood"
    kind = (
        "unsure" if "sounds_like" in turn or (turn.get("question") and not turn["intent"]) else kind
    )
    return f'{turn["at"]:6.2f} s  "{turn["text"]}" ({kind})  {turn.get("reply", "")}'.rstrip()
