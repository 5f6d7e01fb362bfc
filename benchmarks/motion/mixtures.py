"""Time warping, EM, GMR and the HMM, each beside its peer."""

import warnings

import numpy as np
from dtaidistance import dtw_ndim
from gmr import GMM
from hmmlearn.hmm import GaussianHMM
from sklearn.mixture import GaussianMixture

from benchmarks.harness import Figure, median_seconds, speedup
from tests.support.object_demos import TASKS, real
from tutee.motion import align, fit, fit_mixture
from tutee.motion.hmm_training import LeftRightHmm

POURING = "robottasks9/pouring"


def standardised(name):
    """(7 demonstrations, 1000, time and pose), so that both sides regularise alike."""
    table = np.array([np.column_stack([demo.time, demo.positions]) for demo in real(name)[:7]])
    return (table - table.mean(axis=(0, 1))) / table.std(axis=(0, 1))


def warping():
    def peer_path(a, b):
        return dtw_ndim.warping_path(a.positions, b.positions, use_c=True)

    pair = real(POURING)[:2]
    ours, peer = median_seconds(lambda: align(pair), lambda: peer_path(*pair))
    yield speedup("align, two of 1000 × 7", ours, "dtaidistance", peer, at_least=4)
    ratios = []
    for a, b in (real(name)[:2] for name in TASKS):
        i, j = np.transpose(peer_path(a, b))
        first, second = align([a, b])
        gap = np.linalg.norm(first.positions - second.positions, axis=1)
        # Weighted by the time that each step takes, as the samples of an even clock are.
        peer_gap = np.linalg.norm(a.positions[i] - b.positions[j], axis=1)
        ratios.append(gap.mean() / np.average(peer_gap[1:], weights=np.diff(i + j)))
    yield Figure("gap left by align, over dtaidistance's", np.mean(ratios), "×", at_most=1.05)


def expectation_maximisation():
    def theirs(samples):
        with warnings.catch_warnings(action="ignore"):  # 50 iterations is no convergence to it
            return GaussianMixture(10, max_iter=50, tol=0, random_state=0).fit(samples)

    sets = [standardised(name).reshape(-1, 8) for name in TASKS]
    ours, peer = median_seconds(lambda: fit_mixture(sets[0]), lambda: theirs(sets[0]), repeats=3)
    yield speedup("EM, 7000 × 8, 10 components", ours, "scikit-learn", peer, at_least=10)
    gains = [fit_mixture(each).score(each) - theirs(each).score(each) for each in sets]
    detail = f"mean of nine tasks; from {min(gains):+.2f} to {max(gains):+.2f}"
    yield Figure("EM log-likelihood over scikit-learn's", np.mean(gains), at_least=0, detail=detail)


def regression():
    skill = fit(real(POURING), "gmr", n_components=10)
    mixture = skill.mixture
    peer_model = GMM(10, mixture.weights, mixture.means, mixture.covariances)

    def steps():
        step = skill.controller().step
        for _ in range(10_000):
            step(0.001)

    def queries():
        for phase in np.linspace(0, 1, 20):
            peer_model.predict([0], np.array([[phase]]))

    ours, peer = median_seconds(steps, queries)
    yield speedup("GMR step from Python", ours / 10_000, "gmr", peer / 20, at_least=1000)


def markov():
    sequences = list(standardised(POURING)[:, :, 1:])
    samples, lengths = np.vstack(sequences), [len(each) for each in sequences]
    first = LeftRightHmm.evenly(sequences, 10, 1e-6)

    def ours():
        chain = LeftRightHmm.evenly(sequences, 10, 1e-6)
        chain.train(sequences, 1e-6, iterations=20)
        return chain

    def theirs():
        model = GaussianHMM(10, "full", covars_prior=1e-6, n_iter=20, tol=-np.inf, init_params="")
        model.startprob_ = np.eye(10)[0]
        model.transmat_ = np.diag(first.stay) + np.diag(1 - first.stay[:-1], 1)
        model.means_, model.covars_ = first.states.means.copy(), first.states.covariances.copy()
        return model.fit(samples, lengths)

    seconds = median_seconds(ours, theirs, repeats=3)
    name = "HMM training, 7000 × 7, 10 states"
    figure = speedup(name, seconds[0], "hmmlearn", seconds[1], at_least=5)
    scores = ours().infer(sequences)[1], theirs().score(samples, lengths) / len(samples)
    figure.detail += "; log-likelihoods {:.2f} and {:.2f}".format(*scores)
    yield figure


def figures():
    for measure in (warping, expectation_maximisation, regression, markov):
        yield from measure()
