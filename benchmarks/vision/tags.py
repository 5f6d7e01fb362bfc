"""Tags and calibration, on drawn 640 × 480 pictures with a real lens's distortion, blur and noise.

Each camera has its own lens, and is 0.6 to 0.8 m from a 50 mm tag. In a calibration the arm is
2 mm and 8 mrad from where it says, root mean square, and the error is over 30 by 40 cm of table.
"""

import numpy as np

from benchmarks.harness import Figure
from tests.support.tags import EDGE, SIZE, error_on_table, held_views, lying, photograph, webcam
from tutee.vision.calibration import calibrate
from tutee.vision.tags import TagDetector, tag_pose
from tutee.world import poses

TAGS, CALIBRATIONS = 200, 12


def figures():
    random, detector, misses = np.random.default_rng(2027), TagDetector(), []
    for _ in range(TAGS):
        camera, pose = webcam(random), lying(random)
        for corners in detector.find(photograph(camera, {3: pose}, random)).values():
            misses.append(poses.distance(tag_pose(camera, corners, EDGE), pose))
    (median, _), (most, turn) = np.percentile(misses, [50, 90], axis=0) * [1000, 180 / np.pi]
    detail = f"median {median:.2f} mm; turned by {turn:.1f}°; {len(misses)} of {TAGS} found"
    yield Figure("a tag's place, 90th percentile", most, " mm", at_most=2, detail=detail)

    true, said = [], []
    for _ in range(CALIBRATIONS):
        camera = webcam(random)
        fit = calibrate(*held_views(camera, detector, random, 0.002), SIZE, EDGE)
        true.append(1000 * error_on_table(fit.camera, camera))
        said.append(1000 * fit.error)
    detail = f"worst of {CALIBRATIONS}: {max(true):.1f} mm; it reported {np.mean(said):.1f} mm"
    yield Figure("a calibration's error, mean", np.mean(true), " mm", at_most=3, detail=detail)
