import itertools

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tests.support.object_demos import LETTERS, TASKS, detour, fetch, on_table, real, taught
from tutee.motion import Recogniser, Trajectory, fit, recognise
from tutee.motion.hmm_training import LeftRightHmm
from tutee.motion.recognition import Outline


def test_the_likelihood_and_posteriors_are_those_of_all_paths_added_up():
    random = np.random.default_rng(0)
    sequence = random.normal(size=(7, 2))
    chain = LeftRightHmm.evenly([random.normal(size=(30, 2))], 3, 0.1)
    pairs = zip(chain.states.means, chain.states.covariances, strict=True)
    densities = np.array([multivariate_normal(*pair).pdf(sequence) for pair in pairs])
    expected = np.zeros((3, 7))
    for entries in itertools.combinations(range(1, 7), 2):
        states = np.searchsorted(entries, range(7), "right")
        moves = np.where(np.diff(states), 1 - chain.stay[states[:-1]], chain.stay[states[:-1]])
        expected[states, range(7)] += moves.prod() * densities[states, range(7)].prod()
    posteriors, score = chain.infer([sequence])
    assert 7 * score == pytest.approx(np.log(expected[:, 0].sum()))
    assert posteriors == pytest.approx(expected / expected.sum(axis=0))


def test_training_finds_the_states_and_their_durations():
    random = np.random.default_rng(0)
    sequences = [np.repeat([0, 2, 0], [10, 60, 30])[:, None] + random.normal(0, 0.2, (100, 1))] * 2
    chain = LeftRightHmm.evenly(sequences, 3, 1e-4)
    chain.train(sequences, 1e-4, 20)
    assert chain.states.means.ravel() == pytest.approx([0, 2, 0], abs=0.1)
    assert chain.stay == pytest.approx([1 - 1 / 10, 1 - 1 / 60, 1], abs=1e-3)


@pytest.mark.parametrize("names", [TASKS, LETTERS])
@pytest.mark.parametrize("learn", [Recogniser, lambda demos: fit(demos, "hmm")])
def test_unseen_demonstrations_are_recognised_and_strangers_are_not(names, learn):
    known = {name: learn(real(name)[:4]) for name in names}
    for name in names:
        for demo in real(name)[4::2]:
            assert recognise(demo, known).name == name
        others = {other: model for other, model in known.items() if other != name}
        assert recognise(real(name)[5], others).name is None


def test_an_outline_puts_the_right_skill_among_the_nearest():
    known = {name: Outline(fit(real(name)[:1])) for name in (*TASKS, *LETTERS)}
    for name in known:
        for shown in map(Outline, real(name)[1:]):
            assert name in sorted(known, key=lambda other: shown.gap(known[other]))[:2]


def test_speed_pauses_column_order_and_quaternion_sign_do_not_matter():
    *demos, demo = real(TASKS[0])
    rows = np.sort(np.concatenate([np.arange(1000), np.full(700, 400)]))
    positions = (demo.positions[rows] * np.repeat([1, -1], [3, 4]))[:, ::-1]
    changed = Trajectory(np.arange(len(rows)) / 1000, positions, demo.names[::-1])
    recogniser = Recogniser(demos)
    assert recogniser.score(changed) == pytest.approx(recogniser.score(demo), abs=0.03)


def test_half_reversed_still_and_foreign_recordings_are_none_of_these():
    *demos, demo = real(TASKS[0])
    for stranger in (
        demo[:450],
        demo.replace(positions=demo.positions[::-1]),
        demo.replace(positions=demo.positions[[0] * 1000]),
        real(LETTERS[0])[0],
    ):
        assert recognise(stranger, {"shelve": Recogniser(demos)}).name is None
    assert recognise(demo, {}) == (None, [])


def test_fetching_from_a_new_place_is_still_fetching():
    places = ((0.4, -0.2), (0.6, -0.15), (0.45, 0.2), (0.65, 0.25), (0.5, 0.05))
    *demos, new = (fetch({"cup": on_table(*at)}, seed) for seed, at in enumerate(places))
    assert recognise(new, {"fetch": Recogniser(demos)}).name == "fetch"


def test_skills_of_any_model_are_ranked_and_place_breaks_a_tie():
    known = {
        "left": fit([taught(detour(0.15), 0)], "dmp"),
        "right": fit([taught(detour(-0.15), 1)], "ds"),
        "left, higher up": fit([taught(lambda u: detour(0.15)(u) + 0.2, 2)], "gmr"),
    }
    name, ranking = recognise(taught(detour(0.14), 3), known)
    assert name == "left"
    assert [each for each, _ in ranking] == ["left", "left, higher up", "right"]
