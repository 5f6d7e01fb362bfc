"""NumPy's .npy and .npz files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.errors import InputError
from tutee.formats.columns import Episode
from tutee.formats.nested_data import episodes_in
from tutee.formats.options import ReadOptions, check_size


def read(path: Path, options: ReadOptions) -> list[Episode]:
    check_size(path.stat().st_size)
    return episodes_in(_load(path), options)


def _load(path: Path) -> NDArray[Any] | dict[str, NDArray[Any]]:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            check_size(sum(member.file_size for member in loaded.zip.infolist()))
            return {key: np.asarray(loaded[key]) for key in loaded.files}
    except (InputError, OSError):
        raise
    except Exception as error:  # damage surfaces as an error of whichever parser meets it
        raise InputError(
            "It is damaged, or it holds pickled objects, which are never loaded because they can "
            "run code. Save plain arrays, as in numpy.savez(file, time=t, positions=q)."
        ) from error
