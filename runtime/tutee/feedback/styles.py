"""MIND MELD: learn how one teacher's labels differ from the right answers, and undo that.

Three methods estimate the right answers: a linear filter, a model of the teacher with a regression
of what it misses, and the paper's network. Labels that were held back give each its weight.

Answers and labels are (samples, outputs) at RATE, with 0 as the command at rest.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from tutee.arrays import Array, softmax
from tutee.errors import InputError
from tutee.feedback import teacher_model
from tutee.feedback.label_filter import LinearFilter, fit_filter
from tutee.feedback.label_network import (
    Floats,
    LabelNetwork,
    network_inputs,
    pretrained,
    read_network,
)
from tutee.feedback.style_change import LabelStatistics, change_in_size, change_in_timing
from tutee.feedback.teacher_model import DEFAULT_PRIOR, ORDER, RATE, AnswerStatistics, Prior, Traits
from tutee.feedback.teacher_model import Run as Run

MIN_SECONDS = 20.0  # seconds of calibration
RIDGES = (1, 10, 100, 1e3, 1e4, 1e6)  # penalties to choose from, in samples
MAX_ERROR_LEFT = 0.9  # the most of the raw labels' squared error that a useful correction leaves
MAX_VARIANCE_LEFT = 0.5  # and the most of the right answers' variance
CORRELATED = 25  # samples that count as one when the methods are weighed
NETWORK_PRIOR = 4.0  # nats in favour of the network alone, over none of it
EDGE = 20  # samples at each end of a held-back run, where no method has a whole window


class Blend(NamedTuple):
    """Each method's weight."""

    linear: float
    model: float
    network: float


MODEL_ALONE = Blend(0.0, 1.0, 0.0)


class TrainingRun(NamedTuple):
    inputs: Floats  # (samples, outputs, inputs)
    wanted: Array  # (samples, outputs): the difference that the network should give


class Style(Struct, frozen=True):
    """Without a `filter`, it corrects by the model alone."""

    embedding: Traits
    answers: list[AnswerStatistics]
    touch_ups: list[list[float]] = []  # the residual regression's weights, for each output
    error_left: list[float] = []  # the share of the squared error, on labels that were held back
    helps: list[bool] = []
    doubt: float = 0.0  # further noise to allow for, where the traits are only a guess
    filter: LinearFilter | None = None
    network: bytes = b""
    personal: list[float] = []  # the network's embedding of this teacher
    blend: Blend = MODEL_ALONE
    usual: LabelStatistics | None = None

    @property
    def lateness(self) -> int:
        """Samples at the end of a run whose labels have not come yet."""
        return max(round(self.embedding.delay * RATE), 0) * any(self.helps)

    @property
    def sizes(self) -> Array:
        return np.array([each.size for each in self.answers])

    def correct(self, given: Array) -> Array:
        """The labels to learn from. An output that correction does not help is left alone."""
        if len(given) <= ORDER + 2:
            return given
        estimates, corrected = self.estimates(given), given.astype(np.float64)
        for i in np.flatnonzero(self.helps).tolist():
            estimates[1, :, i] += self._regressors(estimates[1], given, i) @ self.touch_ups[i]
            corrected[:, i] = self._bounded(self.blend @ estimates[..., i], given, i)
        return corrected

    def what_changed(
        self, given: Sequence[Array], states: Sequence[Array] = (), demand: float = 1.0
    ) -> str | None:
        """Says in words how these runs differ from the calibration, if they clearly do. `states`
        are each run's (samples, numbers), and `demand` is as for `change_in_size`."""
        if not (self.usual and self.filter and any(self.helps)):
            return None
        if change := change_in_size(self.usual, given, self.helps, demand):
            return change
        scaled = [(each / self.sizes)[:, self.helps] for each in given]
        return change_in_timing(self.filter.delay, states, scaled) if states else None

    def estimates(self, given: Array) -> Array:
        """(3, samples, outputs): by each method in the order of `Blend`, before any touch-up."""
        inferred = self._infer(given)
        if not self.filter:
            return np.array([inferred] * 3)
        linear, inputs = self._inputs(self.filter, given, inferred)
        network = read_network(self.network)
        difference = network.difference(network.encode(inputs), np.array(self.personal))
        return np.array([self.sizes * linear, inferred, self.sizes * (inputs[..., 0] + difference)])

    def training_run(self, run: Run) -> TrainingRun:
        assert self.filter
        _, inputs = self._inputs(self.filter, run.given, self._infer(run.given))
        return TrainingRun(inputs, run.right / self.sizes - inputs[..., 0])

    def with_network(self, network: LabelNetwork, runs: Sequence[Run]) -> "Style":
        """Fits the teacher's embedding, and changes none of the network's weights."""
        network = read_network(data := network.to_bytes())  # as it will be stored
        examples = [self.training_run(run) for run in runs]
        encoded = np.concatenate([network.encode(each.inputs) for each in examples])
        personal = network.fit_embedding(encoded, np.vstack([each.wanted for each in examples]))
        return structs.replace(self, network=data, personal=personal.tolist())

    def with_blend(
        self, runs: Sequence[Run], estimates: Sequence[Array], ridges: Sequence[float]
    ) -> "Style":
        """Given the `estimates` that were made without knowing these runs' answers, learns what the
        model misses, each method's weight, and whether the whole correction helps."""
        right, given = (np.vstack(each) for each in zip(*runs, strict=True))
        held_back, touch_ups = np.concatenate(estimates, axis=1), []
        for i, size in enumerate(self.sizes):
            pairs = zip(estimates, runs, strict=True)
            regressors = np.vstack([self._regressors(x[1], run.given, i) for x, run in pairs])
            missed, penalties = right[:, i] - held_back[1, :, i], [x * size**2 for x in ridges]
            weights, predicted = teacher_model.fit_residual(regressors, missed, penalties)
            held_back[1, :, i] += predicted
            touch_ups.append(weights.tolist())
        inner = np.concatenate([_inner(len(run.right)) for run in runs])
        blend = _fit_blend((held_back - right)[:, inner] / self.sizes)
        left = np.square(np.tensordot(blend, held_back, 1) - right)[inner].mean(axis=0)
        raw, variance = np.square(given - right)[inner].mean(axis=0) + 1e-18, right.var(axis=0)
        floor = 1e-3 * variance  # an error that is not worth correcting
        helps = (left + floor < MAX_ERROR_LEFT * raw) & (left < MAX_VARIANCE_LEFT * variance)
        shares = (left / raw).tolist()
        return structs.replace(
            self, touch_ups=touch_ups, error_left=shares, helps=helps.tolist(), blend=blend
        )

    def describe(self) -> list[str]:
        return teacher_model.describe(self.embedding)

    def _infer(self, given: Array) -> Array:
        noise = float(np.hypot(np.exp(self.embedding.noise), self.doubt))
        return teacher_model.infer(given, self.embedding, noise, self.answers)

    def _inputs(self, filter_: LinearFilter, given: Array, inferred: Array) -> tuple[Array, Floats]:
        linear = filter_(labels := given / self.sizes)
        return linear, network_inputs(filter_.aligned(labels), linear, inferred / self.sizes)

    def _regressors(self, inferred: Array, given: Array, output: int) -> Array:
        size = self.answers[output].size
        return teacher_model.residual_regressors(inferred[:, output], given[:, output], size)

    def _bounded(self, estimate: Array, given: Array, output: int) -> Array:
        answers = self.answers[output]
        span = np.append(given[:, output], answers.size * np.array([answers.low, answers.high]))
        return np.asarray(estimate.clip(span.min(), span.max()))


def calibrate(
    runs: Sequence[Run],
    prior: Prior = DEFAULT_PRIOR,
    sizes: Sequence[float] | None = None,
    network: LabelNetwork | None = None,
) -> Style:
    """Fits one teacher's style. Give the `sizes` of a task's other styles, if there are any, and
    the `network` that was trained on the lab's teachers, if there is one."""
    right = np.vstack([run.right for run in runs])
    if len(right) < MIN_SECONDS * RATE or not np.ptp(right, axis=0).any():
        raise InputError(
            f"A calibration needs {MIN_SECONDS:g} s in which the right answer varies, and this has "
            f"{len(right) / RATE * np.ptp(right, axis=0).any():.3g} s. Record a longer run.",
            "too_short",
        )
    sizes, network = sizes or teacher_model.typical_sizes(right), network or pretrained()
    early = [Run(*(each[: len(each) // 2] for each in run)) for run in runs]
    late = [Run(*(each[len(each) // 2 :] for each in run)) for run in runs]
    estimates = []
    for known, held_back in ((late, early), (early, late)):
        trial = fit_teacher(known, prior, sizes).with_network(network, known)
        estimates += [trial.estimates(run.given) for run in held_back]
    style = fit_teacher(runs, prior, sizes).with_network(network, runs)
    style = structs.replace(style, usual=LabelStatistics.of(runs))
    return style.with_blend(early + late, estimates, RIDGES)


def fit_teacher(runs: Sequence[Run], prior: Prior, sizes: Sequence[float]) -> Style:
    """Only the model and the filter."""
    answers = teacher_model.answer_statistics(runs, sizes)
    traits = teacher_model.fit_traits(runs, prior, sizes)
    return Style(traits, answers, filter=fit_filter(runs, answers))


def _inner(count: int) -> Array:
    edge, samples = min(EDGE, count // 4), np.arange(count)
    return np.asarray((samples >= edge) & (samples < count - edge))


def _fit_blend(misses: Array) -> Blend:
    """The posterior mean, from (methods, samples, outputs). Each output has its own noise."""
    blends = np.array([x for x in itertools.product(range(11), repeat=3) if sum(x) == 10]) / 10
    products = np.einsum("aso,bso->oab", misses, misses) / misses.shape[1]
    errors = np.einsum("ka,oab,kb->ko", blends, products, blends) + 1e-5
    independent = misses.shape[1] / CORRELATED
    log_odds = NETWORK_PRIOR * blends[:, 2] - independent / 2 * np.log(errors).sum(axis=1)
    return Blend(*(softmax(log_odds) @ blends).tolist())
