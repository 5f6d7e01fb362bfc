"""The second hearing: Moonshine, which takes any words and costs in proportion to the sound."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.speech.audio import RATE, Samples
from tutee.speech.hub_models import load_network, load_tokenizer

_START, _END = 1, 2  # tokens
_MAX_TOKENS_PER_SECOND = 6.5  # on noise it can repeat itself without end
_TOKENS_PER_STEP = 3
_PEAK = 0.5  # of full scale
_PUNCTUATION = ",.?!-"


class Transcriber:
    """Owns the model's encoder, decoder and tokens."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = load_tokenizer(folder)
        self._encoder = load_network(folder / "onnx/encoder_model_quantized.onnx")
        self._decoder = load_network(folder / "onnx/decoder_model_merged_quantized.onnx")
        tokens = self._tokenizer.get_vocab()
        self._punctuation = {tokens[mark] for mark in _PUNCTUATION}
        # A token that begins a word begins with a mark for the space.
        self._word_parts = np.array([id_ for text, id_ in tokens.items() if text[0].isalpha()])

    def transcribe(self, sound: Samples) -> Generator[None, None, str]:
        """The likeliest text, with capitals and punctuation. It pauses every few tokens."""
        text = self._begin(sound)
        for step in range(4 + round(_MAX_TOKENS_PER_SECOND * len(sound) / RATE)):
            if step % _TOKENS_PER_STEP == 0:
                yield
            if (token := int(text.logits.argmax())) == _END:
                break
            text.append(token)
        return str(self._tokenizer.decode(text.tokens)).strip()

    def misfits(
        self, sound: Samples, words: Sequence[Sequence[str]]
    ) -> Generator[None, None, list[float]]:
        """By how much each word trails the model's own choice, in log-likelihood.

        Each word is a list of its spellings. Capitals and punctuation are left to the model.
        """
        text, misfits = self._begin(sound), list[float]()
        for spellings in [*words, []]:
            yield
            ways = [way for spelling in spellings for way in self._ways_to_write(spelling)]
            firsts = [way[0] for way in ways]
            # Going on with the last word, as from "go" to "goat", counts against that word.
            logits = text.logits.copy()
            logits[np.setdiff1d(self._word_parts, firsts)] = -np.inf
            if misfits:
                misfits[-1] += float(text.logits.max() - logits.max())
            if not ways:
                break
            if (token := int(logits.argmax())) in self._punctuation:
                logits = text.append(token)
            misfits.append(0.0)
            for token in ways[logits[firsts].argmax()]:
                misfits[-1] += float(logits.max() - logits[token])
                logits = text.append(token)
        return misfits

    def _ways_to_write(self, word: str) -> list[list[int]]:
        ways = [
            list(self._tokenizer.encode(form, add_special_tokens=False).ids)
            for form in (word, word.capitalize())
        ]
        joined = self._tokenizer.token_to_id(word)  # to the word before, as in "snowboy"
        return ways if joined is None else [*ways, [joined]]

    def _begin(self, sound: Samples) -> "_Text":
        samples = sound.astype(np.float32)
        samples *= _PEAK / max(float(np.abs(samples).max()), 1.0)
        return _Text(self._decoder, self._encoder.run(None, {"input_values": samples[None]})[0])


class _Text:
    """Owns the tokens so far, the decoder's state after them, and its scores for the next."""

    def __init__(self, decoder: Any, encoded: NDArray[np.float32]) -> None:
        self._decoder, self._encoded = decoder, encoded
        self._cache = {
            each.name: np.zeros((0, each.shape[1], 1, each.shape[3]), np.float32)
            for each in decoder.get_inputs()
            if each.name.startswith("past_key_values")
        }
        self.tokens: list[int] = []
        self.logits: NDArray[np.float32]
        self.append(_START)

    def append(self, token: int) -> NDArray[np.float32]:
        inputs = {"input_ids": [[token]], "use_cache_branch": [bool(self.tokens)]}
        logits, *states = self._decoder.run(
            None, {**inputs, **self._cache, "encoder_hidden_states": self._encoded}
        )
        # Attention to the sound is computed once, and comes back empty after that.
        for name, state in zip(self._cache, states, strict=True):
            if not self.tokens or ".decoder." in name:
                self._cache[name] = state
        self.tokens.append(token)
        self.logits = np.asarray(logits[0, -1], np.float32)
        return self.logits
