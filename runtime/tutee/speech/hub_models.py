"""The models of the extra `language`."""

from pathlib import Path
from typing import Any

from tutee.hub import Extra, HubModel, start_session

EXTRA = Extra(
    "language", ("huggingface_hub", "onnxruntime", "tokenizers"), "tutee voice install", "speech"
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
    EXTRA,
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
    EXTRA,
)


def load_network(path: Path) -> Any:
    try:
        return start_session(path)
    except Exception:  # its errors share no narrower base
        raise EXTRA.damaged(path) from None


def load_tokenizer(folder: Path) -> Any:
    import tokenizers

    tokenizers.set_max_threads(1)
    try:
        return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    except Exception:
        raise EXTRA.damaged(folder / "tokenizer.json") from None
