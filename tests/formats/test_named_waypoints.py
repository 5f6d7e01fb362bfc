"""A map of named waypoints is read by rows, and a map of joints by columns."""

import json

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from tests.formats.motions import ARM, JOINTS, POSITIONS
from tutee.formats import match_joints

ROWS = POSITIONS[::10].tolist()  # as many as there are joints, so that a transposed reading fits
NAMES = ["home", "above", "pick", "lift", "place", "away"]
DOCUMENTS = {
    "words": dict(zip(NAMES, ROWS, strict=True)),
    "numbered": {f"p{i + 1}": row for i, row in enumerate(ROWS)},
    "nested": {"positions": {f"point{i}": row for i, row in enumerate(ROWS)}},
    "records": {f"wp{i}": {"joints": row, "speed": 0.2} for i, row in enumerate(ROWS)},
    "by time": {f"{i / 2}": row for i, row in enumerate(ROWS)},
    "ros2_control": {
        "publisher": {
            "ros__parameters": {
                "goal_names": NAMES,
                **{n: {"positions": q[::-1]} for n, q in sorted(zip(NAMES, ROWS, strict=True))},
                "joints": JOINTS[::-1],
            }
        }
    },
    "columns": dict(zip(JOINTS, np.transpose(ROWS).tolist(), strict=True)),
    "a list beside its ends": {"start": ROWS[0], "goal": ROWS[-1], "waypoints": ROWS},
}


@pytest.mark.parametrize("arm", [None, ARM], ids=["no arm", "arm"])
@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_waypoints_keep_their_rows(motion, document, arm):
    texts = {"w.json": json.dumps(document), "w.yaml": yaml.safe_dump(document, sort_keys=False)}
    for name, text in texts.items():
        assert_allclose(match_joints(motion(text, name, arm=arm), JOINTS).positions, ROWS)


def test_keys_that_are_times_are_the_clock(motion):
    assert_allclose(motion(json.dumps(DOCUMENTS["by time"]), "w.json").time, np.arange(6) / 2)
