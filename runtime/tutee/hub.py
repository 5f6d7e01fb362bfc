"""Models from Hugging Face, pinned and verified. Only `HubModel.download` uses the network."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tutee.errors import TuteeError

# Both libraries read these when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

Choice = str | bool  # a folder; True for the installed model, if there is one; False for none


class Extra(NamedTuple):
    """An optional part of tutee that runs models."""

    name: str
    modules: tuple[str, ...]
    command: str  # which fetches its models
    section: str  # of the settings, where their folders can be named

    @property
    def advice(self) -> str:
        return f"Run `pip install 'tutee[{self.name}]'`, and then `{self.command}`."

    def is_installed(self) -> bool:
        return all(map(find_spec, self.modules))

    def damaged(self, path: Path) -> TuteeError:
        return TuteeError("bad_model", f"{path} is damaged. Run `{self.command}` again.")


class HubModel(NamedTuple):
    """One commit of a repository on Hugging Face. It is kept in the hub's own cache."""

    repository: str
    commit: str
    files: Mapping[str, str]  # each with its SHA-256
    extra: Extra

    @property
    def cache_name(self) -> str:
        """Its folder in a cache."""
        return f"models--{self.repository.replace('/', '--')}"

    def find(self, choice: Choice) -> Path | None:
        """The folder that holds its files. Raises if one that the user named cannot be used."""
        if isinstance(choice, str):
            if not self.extra.is_installed():
                raise TuteeError(
                    "no_model", f"The model in {choice} needs an extra. {self.extra.advice}"
                )
            if lacking := self._lacking(Path(choice)):
                raise TuteeError(
                    "no_model", f"{choice} lacks {lacking[0]}. Name a copy of {self.repository}."
                )
            return Path(choice)
        if not (choice and self.extra.is_installed()):
            return None
        from huggingface_hub import try_to_load_from_cache

        topmost = min(self.files, key=lambda name: name.count("/"))
        found = try_to_load_from_cache(self.repository, topmost, revision=self.commit)
        if not isinstance(found, str) or self._lacking(Path(found).parent):
            return None
        return Path(found).parent

    def download(self) -> None:
        """Fetches the files that are missing or damaged."""
        from huggingface_hub import hf_hub_download

        for name, sha256 in self.files.items():
            for again in (False, True):
                try:
                    path = hf_hub_download(
                        self.repository, name, revision=self.commit, force_download=again
                    )
                except Exception as error:  # its HTTP library's errors pass through it
                    cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
                    raise self._failure(cause) from None
                if _sha256(path) == sha256:
                    break
            else:
                Path(path).unlink()
                raise self._failure(f"{name} has the wrong SHA-256")

    def _lacking(self, folder: Path) -> list[str]:
        return [name for name in self.files if not (folder / name).is_file()]

    def _failure(self, cause: str) -> TuteeError:
        return TuteeError(
            "install_failed",
            f"{self.repository} could not be fetched from Hugging Face: {cause}. Try again, or "
            f"fetch it by other means and name its folder under [{self.extra.section}].",
        )


def start_session(network: Path | bytes) -> Any:
    """An onnxruntime session that runs on the calling thread alone."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # it would keep all that the largest input needed
    options.log_severity_level = 4
    # Otherwise a quantised table of words is unpacked for every token, at five times the cost.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])


def _sha256(path: str) -> str:
    import hashlib  # it loads 4 MB of OpenSSL, which the speech process has no other use for

    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
