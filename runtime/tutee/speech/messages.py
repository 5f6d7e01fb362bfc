"""What the service and the speech process say to each other."""

from typing import Self

from msgspec import Struct

from tutee.config.folders import Folders
from tutee.config.settings import SpeechSettings
from tutee.hub import Choice
from tutee.speech.heard import Heard
from tutee.speech.language import Vocabulary


class SpeechProcessSettings(Struct, frozen=True):
    model: str  # a folder
    microphone: str | None  # part of a device's name; "" for the default one; None for none
    wake_word: str
    sentences_file: str | None
    transcriber: Choice = True

    @classmethod
    def of(cls, settings: SpeechSettings, folders: Folders) -> Self:
        model, sentences = str(settings.model_folder(folders)), settings.sentences_file(folders)
        own_sentences = str(sentences) if sentences else None
        transcriber = settings.transcriber_choice(folders)
        return cls(model, settings.microphone_name, settings.wake_word, own_sentences, transcriber)


class SetVocabulary(Struct, tag=True):
    vocabulary: Vocabulary


class OpenWindow(Struct, tag=True):
    kinds: list[str]
    seconds: float


class SetSpeaking(Struct, tag=True):
    text: str | None


class HearFile(Struct, tag=True):
    """Replaces any other file. After each result, it waits for ContinueFile."""

    number: int
    wav: bytes


class ContinueFile(Struct, tag=True):
    number: int


class Status(Struct, frozen=True, tag=True):
    """Sent at each change, and as a heartbeat."""

    model: str | None = None  # the folder, once it is loaded
    transcriber: bool = False  # whether the second hearing is loaded too
    microphone: str | None = None  # the device's name, while sound arrives from it
    problem: str | None = None  # what is wrong, and how to fix it
    loading: bool = False
    # Each name with a word that the model lacks: how to say it instead, or "" if there is no way.
    unknown_names: dict[str, str] = {}

    @property
    def hearing(self) -> bool:
        return self.model is not None and self.microphone is not None


class FileResult(Struct, tag=True):
    """A result from a file. With none, the file has ended or been refused."""

    number: int
    heard: Heard | None = None
    refusal: tuple[str, str] | None = None  # code and message


Request = SetVocabulary | OpenWindow | SetSpeaking | HearFile | ContinueFile
Report = Status | Heard | FileResult
