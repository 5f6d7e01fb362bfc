import pytest

from tutee.errors import TuteeError
from tutee.hub import Extra, HubModel


def test_a_download_that_fails_with_no_message_is_still_explained(monkeypatch):
    def time_out(*_, **__):
        raise TimeoutError

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "hf_hub_download", time_out)
    model = HubModel("lab/model", "0", {"weights": ""}, Extra("camera", (), "", "camera"))
    with pytest.raises(TuteeError, match="could not be fetched from Hugging Face: TimeoutError"):
        model.download()
