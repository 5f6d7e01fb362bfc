import warnings

import pytest

from tutee.formats import RecordingWarning, read_recordings


@pytest.fixture
def recordings(tmp_path):
    """Reads a path, or a text saved under `name`. Any warning but a note is an error."""

    def read(source, name="take.csv", **options):
        if isinstance(source, str):
            (tmp_path / name).write_text(source, "utf-8")
            source = tmp_path / name
        with warnings.catch_warnings(action="error"):
            warnings.simplefilter("ignore", RecordingWarning)
            return read_recordings(source, **options)

    return read


@pytest.fixture
def motion(recordings):
    """As `recordings`, and gives the one trajectory."""

    def read(*arguments, **options):
        (recording,) = recordings(*arguments, **options)
        return recording.trajectory

    return read
