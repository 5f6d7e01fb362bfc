"""The models of the extra `language`. Only `download` uses the network."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tutee.errors import TuteeError

# Both libraries read these when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

INSTALL_EXTRA = "Run `pip install 'tutee[language]'`, and then `tutee voice install`."

Choice = str | bool  # a folder; True for the installed model, if there is one; False for none


def has_extra() -> bool:
    return all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))


class HubModel(NamedTuple):
    """One commit of a repository on Hugging Face. It is kept in the hub's own cache."""

    repository: str
    commit: str
    files: Mapping[str, str]  # each with its SHA-256

    @property
    def cache_name(self) -> str:
        """Its folder in a cache."""
        return f"models--{self.repository.replace('/', '--')}"

    def find(self, choice: Choice) -> Path | None:
        """The folder that holds its files. Raises if one that the user named cannot be used."""
        if isinstance(choice, str):
            if not has_extra():
                raise TuteeError(
                    "no_model", f"The model in {choice} needs an extra. {INSTALL_EXTRA}"
                )
            if lacking := self._lacking(Path(choice)):
                raise TuteeError(
                    "no_model", f"{choice} lacks {lacking[0]}. Name a copy of {self.repository}."
                )
            return Path(choice)
        if not (choice and has_extra()):
            return None
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.repository, "tokenizer.json", revision=self.commit)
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
                    raise self._failure(str(error).splitlines()[0].rstrip(".")) from None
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
            "fetch it by other means and name its folder under [speech].",
        )


TRANSCRIBER = HubModel(
    "onnx-community/moonshine-base-ONNX",
    "b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad",
    {
        "onnx/encoder_model_quantized.onnx": (
            "1dd9ab0a7f987113d30affcba5a068d11c8f90fa0223caa3e491ade431ad9751"
        ),
        "onnx/decoder_model_merged_quantized.onnx": (
            "cc9f3cd6698a369c6008b41aa60aa3fb3322e7f03c9bdf19d8e6b7200afca4f3"
        ),
        "tokenizer.json": "7b913404bdd039af4756783218af4440bc07fb7d6d8258d677e34f95b3ec416f",
    },
)
EMBEDDINGS = HubModel(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "onnx/model_quantized.onnx": (
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
        ),
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
)


def load_network(path: Path) -> Any:
    """An onnxruntime session that runs on the calling thread alone."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # it would keep all that the longest sentence needed
    options.log_severity_level = 4
    # Otherwise the quantised table of words is unpacked for every token, at five times the cost.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception:  # its errors share no narrower base
        raise _damaged(path) from None


def load_tokenizer(folder: Path) -> Any:
    import tokenizers

    tokenizers.set_max_threads(1)
    try:
        return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    except Exception:
        raise _damaged(folder / "tokenizer.json") from None


def _damaged(path: Path) -> TuteeError:
    return TuteeError("bad_model", f"{path} is damaged. Run `tutee voice install` again.")


def _sha256(path: str) -> str:
    import hashlib  # it loads 4 MB of OpenSSL, which the speech process has no other use for

    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
