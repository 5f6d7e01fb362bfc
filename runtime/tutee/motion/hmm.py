"""A skill whose components are the states of a hidden Markov model.

Baum-Welch finds the states from positions and velocities, with no clock. Each then takes its turn
for as long as the demonstrations dwelt in it.
"""

import numpy as np

from tutee.motion.alignment import column_weights
from tutee.motion.curves import rms_distance, size_of, smooth, turning
from tutee.motion.frame_learning import FrameResult, aligned
from tutee.motion.gmr import FLOOR, MixtureSkill, regression_lesson, standardised
from tutee.motion.hmm_training import LeftRightHmm
from tutee.motion.mixture import Mixture, check_count
from tutee.motion.skill_record import Lesson
from tutee.motion.trajectory import Trajectory

MIN_STATES, STATES_PER_RADIAN, MAX_STATES = 20, 1.5, 250  # by default; radians of turning
MIN_PHASES_PER_STATE = 6
SAMPLES_PER_STATE = 10
VELOCITY_WEIGHT = 0.1  # its root mean square, beside positions in sizes of the path
ITERATIONS, TOLERANCE = 8, 1e-3  # of Baum-Welch
BLUR = 0.03  # of the path's size: no state is narrower, so that none serves one demonstration alone


class HmmSkill(MixtureSkill):
    model = "hmm"

    @staticmethod
    def learn(
        demos: list[Trajectory], n_states: int | None = None, *, found: FrameResult | None = None
    ) -> Lesson:
        demo_set, frames = aligned(demos, found)
        paths = demo_set.paths() if frames is None else frames.normalised
        mean, weights = paths.mean(axis=0), column_weights(demo_set.demos)
        free = n_states is None
        if n_states is None:
            wanted = MIN_STATES + STATES_PER_RADIAN * turning(mean * weights)
            n_states = int(min(wanted, len(mean) / MIN_PHASES_PER_STATE, MAX_STATES))
        check_count("n_states", n_states, MAX_STATES)
        stride = max(len(mean) // (SAMPLES_PER_STATE * n_states), 1)

        places = (paths - mean[0]) * weights / (size_of(mean * weights) + 1e-12)
        velocity = np.gradient(smooth(places.mean(axis=0), 3), axis=0)
        velocity *= VELOCITY_WEIGHT / (rms_distance(velocity) + 1e-12)
        # What the demonstrations differ by at one phase says nothing about the state.
        places = (places + 3 * places.mean(axis=0)) / 4
        sequences = [np.hstack([each, velocity])[::stride] for each in places]
        hmm = LeftRightHmm.evenly(sequences, n_states, BLUR**2)
        hmm.train(sequences, BLUR**2, ITERATIONS, TOLERANCE)

        phases = np.linspace(0, 1, len(mean))
        samples, scale, centre = standardised(phases[::stride], paths[:, ::stride])
        shares = hmm.infer(sequences)[0].reshape(n_states, len(paths), -1).mean(axis=1)
        mixture = Mixture.of_shares(samples, shares, FLOOR / n_states).scaled(scale, centre)
        return regression_lesson(demo_set, paths, mixture, frames, free)
