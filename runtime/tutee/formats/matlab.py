"""MATLAB's .mat files: up to version 7 through SciPy, and version 7.3, which is HDF5."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from tutee.errors import InputError
from tutee.formats import hdf5
from tutee.formats.columns import Episode
from tutee.formats.nested_data import episodes_in
from tutee.formats.options import ReadOptions, check_size

WIDEST = 32  # columns; a wider matrix with fewer rows has a column for each sample
UNREAD_ATTRIBUTES = {"MATLAB_empty", "MATLAB_object_decode"}  # of an empty array, and an object
OBJECT_COST = 10_000  # counted as bytes, so that the limit of size bounds a cycle of references


def read(path: Path, options: ReadOptions) -> list[Episode]:
    with path.open("rb") as file:
        is_hdf5 = file.read(10) == b"MATLAB 7.3"
    if is_hdf5:
        with hdf5.opened(path) as file:
            variables = _Hdf5Variables(file).value(file)
    else:
        variables = _load(path)
    variables = {name: value for name, value in variables.items() if name[:1].isalpha()}
    if not variables.keys() - {"None"}:  # as SciPy calls an object that it cannot read
        raise InputError(
            "It holds no plain arrays or structs. Save a table or a timeseries with writetable, "
            "or as arrays: save('take.mat', 't', 'q')."
        )
    variables.pop("None", None)
    return episodes_in(_samples_as_rows(variables), options)


def _load(path: Path) -> dict[str, Any]:
    check_size(path.stat().st_size)
    try:
        with warnings.catch_warnings(action="ignore"):
            check_size(8 * sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)))
            return dict(scipy.io.loadmat(path, simplify_cells=True))
    except InputError:
        raise
    except Exception as error:  # damage surfaces as an error of whichever parser meets it
        raise InputError(
            f"It cannot be read as a MATLAB file ({str(error)[:200]}). Save it again with -v7."
        ) from error


def _samples_as_rows(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _samples_as_rows(each) for key, each in value.items()}
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.ravel())
    if isinstance(value, list):
        return list(map(_samples_as_rows, value))
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind == "U":
        return np.char.strip(value)  # the rows of a character matrix are padded
    if value.ndim == 3:  # pages come last, whether they are takes or transforms
        value = np.moveaxis(value, -1, 0)
    is_wide = value.ndim > 1 and value.shape[-2] <= WIDEST < value.shape[-1]
    return value.swapaxes(-1, -2) if is_wide else value


class _Hdf5Variables:
    """Gives a version 7.3 file's variables as SciPy gives older ones. It counts their size."""

    def __init__(self, file: Any) -> None:
        self._file, self._size = file, 0

    def value(self, item: Any) -> Any:
        check_size(self._size)
        self._size += OBJECT_COST
        if hasattr(item, "keys"):
            links = {key: item.get(key, getlink=True) for key in item if key[:1] != "#"}
            local = [key for key, link in links.items() if type(link).__name__ == "HardLink"]
            fields = {key: self.value(item[key]) for key in local}
            is_array = local and not any("MATLAB_class" in item[key].attrs for key in local)
            if is_array and all(isinstance(each, list) for each in fields.values()):
                return [
                    dict(zip(fields, row, strict=True))
                    for row in zip(*fields.values(), strict=True)
                ]
            return fields
        if not hdf5.is_plain_dataset(item) or UNREAD_ATTRIBUTES & set(item.attrs):
            return None
        self._size += item.nbytes
        check_size(self._size)
        array = np.asarray(item[()]).T  # MATLAB stores by columns
        if array.dtype == object:
            return [self.value(self._file[reference]) for reference in array.ravel()]
        if item.attrs.get("MATLAB_class") in (b"char", "char"):
            return np.array(["".join(map(chr, row)) for row in array]).squeeze()
        return array.squeeze()
