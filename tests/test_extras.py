"""A feature whose library is missing names the extra that has it."""

import sys

import pytest

from tests.daemon import sweep
from tutee.errors import InputError
from tutee.formats.study_report import as_page
from tutee.motion import Trajectory, plot
from tutee.tasks import Arbiter


def test_without_matplotlib(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    shown = Trajectory(**sweep())
    with pytest.raises(InputError, match=r"tutee\[plots\]"):
        plot([shown], shown, None, tmp_path / "plot.png")
    with pytest.raises(InputError, match=r"tutee\[plots\]"):
        as_page([])


def test_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(InputError, match=r"tutee\[sklearn\]"):
        Arbiter(["width"], ["keep", "scrap"], learner="svm")
