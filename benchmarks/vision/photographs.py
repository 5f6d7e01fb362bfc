"""Naming real things from one photograph of each, in others that were taken elsewhere.

There are 34 photographs of 7 things, with no empty table, depth or poses. In each of four rounds,
five things are shown by a click on the middle of one photograph, and the other two are not. The
answer is the surest thing that is found.
"""

from collections import Counter
from contextlib import suppress

import cv2

from benchmarks.harness import Figure
from tests.data import outside
from tutee.errors import InputError
from tutee.vision import Camera, Finder, model

ROUNDS = 4
CAMERA = Camera([[600, 0, 320], [0, 600, 320], [0, 0, 1]], [0, -0.5, 0.5, 0.38, -0.92, 0, 0])


def answers():
    """Yields the true name, whether it was shown, and the answer."""
    photographs = {
        folder.name: [cv2.imread(path)[..., ::-1] for path in sorted(folder.glob("*.jpg"))]
        for folder in sorted(outside("camera/things").glob("*/"))
        if folder.is_dir()
    }
    for turn in range(ROUNDS):
        finder, names = Finder(CAMERA), list(photographs)
        shown = (2 * names)[2 * turn : 2 * turn + 5]
        for name in shown:
            image = photographs[name][turn]
            with suppress(InputError):
                finder.learn(name, image, (image.shape[1] // 2, image.shape[0] // 2))
        for name, images in photographs.items():
            for index, image in enumerate(images):
                if name not in shown or index != turn:
                    yield name, name in shown, next((x.name for x in finder.find(image)), None)


def figures():
    model.install()
    cv2.setNumThreads(1)
    counts = Counter()
    for name, was_shown, answer in answers():
        counts[was_shown, "none" if answer is None else "right" if answer == name else "wrong"] += 1
    for label, was_shown, outcome in (
        ("named rightly", True, "right"),
        ("named wrongly", True, "wrong"),
        ("a thing that was not shown is given a name", False, "wrong"),
    ):
        part, whole = (
            counts[was_shown, outcome],
            sum(n for k, n in counts.items() if k[0] == was_shown),
        )
        yield Figure(label, 100 * part / whole, "%", detail=f"{part} of {whole}")
