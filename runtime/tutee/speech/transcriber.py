"""The second hearing: Moonshine, which takes any words and costs in proportion to the sound."""

from collections.abc import Generator
from pathlib import Path

import numpy as np

from tutee.speech.audio import RATE, Samples
from tutee.speech.hub_models import load_network, load_tokenizer

_START, _END = 1, 2  # tokens
_MAX_TOKENS_PER_SECOND = 6.5  # on noise it can repeat itself without end
_TOKENS_PER_STEP = 3
_PEAK = 0.5  # of full scale


class Transcriber:
    """Owns the model's encoder and decoder."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = load_tokenizer(folder)
        self._encoder = load_network(folder / "onnx/encoder_model_quantized.onnx")
        self._decoder = load_network(folder / "onnx/decoder_model_merged_quantized.onnx")
        self._empty_cache = {
            each.name: np.zeros((0, each.shape[1], 1, each.shape[3]), np.float32)
            for each in self._decoder.get_inputs()
            if each.name.startswith("past_key_values")
        }

    def transcribe(self, sound: Samples) -> Generator[None, None, str]:
        """The likeliest text, with capitals and punctuation. It pauses every few tokens."""
        samples = sound.astype(np.float32)
        samples *= _PEAK / max(float(np.abs(samples).max()), 1.0)
        (encoded,) = self._encoder.run(None, {"input_values": samples[None]})
        cache, tokens = dict(self._empty_cache), [_START]
        for step in range(4 + round(_MAX_TOKENS_PER_SECOND * len(sound) / RATE)):
            if step % _TOKENS_PER_STEP == 0:
                yield
            inputs = {"input_ids": [tokens[-1:]], "use_cache_branch": [step > 0]}
            logits, *states = self._decoder.run(
                None, {**inputs, **cache, "encoder_hidden_states": encoded}
            )
            tokens.append(int(logits[0, -1].argmax()))
            if tokens[-1] == _END:
                break
            # Attention to the sound is computed once, and comes back empty after that.
            for name, state in zip(self._empty_cache, states, strict=True):
                if step == 0 or ".decoder." in name:
                    cache[name] = state
        return str(self._tokenizer.decode(tokens)).strip()
