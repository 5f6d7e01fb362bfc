import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

NETWORK_UNITS: int
NETWORK_KINDS: int
NETWORK_LANES: int
TREE_BYTES: int

def standardise(
    rows: NDArray[np.float64],
    source: NDArray[np.intp],
    code: NDArray[np.float64],
    centre: NDArray[np.float64],
    gain: NDArray[np.float64],
    farthest: float,
    points: NDArray[np.float32],
) -> None: ...
def nearest(
    columns: _Floats, points: _Floats, rows: NDArray[np.int32], distances: _Floats
) -> None: ...
def sample_networks(
    state: _Floats,
    normals: _Floats,
    samples: _Floats,
    points: _Floats,
    labels: NDArray[np.int32] | None,
    targets: _Floats | None,
    likelihoods: _Floats | None,
    fresh: int,
    noise: float,
    min_weight: float,
    work: float,
    seed: int,
) -> None: ...
def predict_networks(samples: _Floats, points: _Floats, result: _Floats, vote: bool) -> None: ...
def fit_forest(
    trees: NDArray[np.uint8],
    costs: _Floats,
    points: _Floats,
    labels: NDArray[np.int32],
    classes: int,
    fresh: int,
    noise: float,
    work: float,
    seed: int,
) -> None: ...
def predict_forest(
    trees: NDArray[np.uint8], shares: _Floats, points: _Floats, result: _Floats
) -> None: ...
def fit_svm(
    kernel: _Floats, labels: NDArray[np.int32], bound: float, weights: _Floats, values: _Floats
) -> None: ...
def predict_svm(centres: _Floats, weights: _Floats, points: _Floats, result: _Floats) -> None: ...
