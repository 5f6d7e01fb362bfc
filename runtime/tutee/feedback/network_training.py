"""Trains MIND MELD's network across teachers. It needs PyTorch, and the daemon never imports it.

The loss is each teacher's squared error, less a variational lower bound on the mutual information
between their embedding w and the predicted difference d: a second network, q(w | z, d), must be
able to tell the embedding from what it brought about.
"""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn

from tutee.errors import InputError
from tutee.feedback.label_network import (
    CONTEXT,
    EMBEDDING,
    HIDDEN,
    INPUTS,
    STRIDE,
    UNITS,
    LabelNetwork,
    pretrained,
)
from tutee.feedback.styles import TrainingRun, fit_teacher
from tutee.feedback.teacher_model import DEFAULT_PRIOR, RATE, Run

WINDOW = STRIDE + 2 * CONTEXT
SCORED = slice(CONTEXT // 2, -CONTEXT // 2)
STEPS_EACH = 20  # for each of a lab's teachers

OnStep = Callable[[int], object]  # it is told how many steps there are in all


class TrainingSettings(Struct, frozen=True, kw_only=True):
    """Set on the design families of the `feedback.teachers` benchmark."""

    steps: int = 400
    rate: float = 4e-3
    batch: int = 32  # windows
    embedding_rate: float = 0.03
    embedding_noise: float = 0.3  # so that nearby embeddings behave alike
    embedding_penalty: float = 0.002
    information_weight: float = 0.01
    error_floor: float = 0.02  # a teacher's weight is one over this plus their error to begin with
    held_back: float = 0.2  # of each run, to choose the step at which to stop
    checks: int = 10
    prior_teachers: int = 8  # how many the embedding's earlier prior counts as


class Trained(NamedTuple):
    network: LabelNetwork
    error_left: float  # on what was held back, as a share of the error before training


class _TrainingModel(nn.Module):
    """Owns the encoder, the head, the posterior q, and each teacher's embedding."""

    def __init__(self, teachers: int) -> None:
        super().__init__()
        self.encoder = nn.LSTM(INPUTS, HIDDEN, batch_first=True, bidirectional=True)
        self.from_encoding = nn.Linear(2 * HIDDEN, UNITS, bias=False)
        self.from_embedding = nn.Linear(EMBEDDING, UNITS)
        self.output = nn.Linear(EMBEDDING, UNITS)
        self.q_hidden = nn.Linear(2 * HIDDEN + 1, UNITS)
        self.q_output = nn.Linear(UNITS, 2 * EMBEDDING)
        self.embeddings = nn.Parameter(0.3 * torch.randn(teachers, EMBEDDING))
        for each in self.output.parameters():
            nn.init.normal_(each, std=0.01)

    def forward(self, inputs: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """The difference, and the encoding."""
        encoding = self.encoder(inputs)[0][:, SCORED]
        hidden = torch.tanh(self.from_encoding(encoding) + self.from_embedding(embeddings)[:, None])
        return (hidden @ self.output(embeddings)[..., None])[..., 0], encoding

    def log_posterior(self, embeddings: Tensor, difference: Tensor, encoding: Tensor) -> Tensor:
        """Its mean is the bound on the mutual information, up to a constant."""
        seen = torch.cat([encoding, 5 * difference[..., None]], dim=2)[:, ::5]
        mean, log_spread = self.q_output(self.q_hidden(seen).relu().mean(dim=1)).chunk(2, dim=1)
        log_spread = log_spread.clamp(-2, 2)
        misses = (embeddings.detach() - mean) / log_spread.exp()
        bound: Tensor = -(misses.square() / 2 + log_spread).mean()
        return bound

    def _lstm(self, name: str) -> list[Tensor]:
        return [getattr(self.encoder, f"{name}_l0{way}") for way in ("", "_reverse")]

    @torch.no_grad()
    def load(self, network: LabelNetwork) -> None:
        inputs, hidden, biases, encoding, *personal = map(torch.tensor, network)
        values = [*inputs.mT, *hidden.mT, *biases[:, 0], *(0 * biases[:, 0]), encoding.T]
        names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
        targets = [
            *(each for name in names for each in self._lstm(name)),
            self.from_encoding.weight,
        ]
        for layer, weights in zip((self.from_embedding, self.output), personal, strict=True):
            targets = [*targets, layer.weight, layer.bias]
            values = [*values, weights[:-1].T, weights[-1]]
        for target, value in zip(targets, values, strict=True):
            target.copy_(value)

    @torch.no_grad()
    def export(self, prior_teachers: int) -> LabelNetwork:
        """In coordinates in which the teachers' embeddings are standard normal."""
        total = len(self.embeddings) + prior_teachers
        centred = self.embeddings - (mean := self.embeddings.sum(dim=0) / total)
        root = torch.linalg.cholesky(
            (centred.T @ centred + prior_teachers * torch.eye(EMBEDDING)) / total
        )
        inputs, hidden, first, second = (
            torch.stack(self._lstm(name))
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        personal = (
            torch.vstack([(x.weight @ root).T, x(mean)]) for x in (self.from_embedding, self.output)
        )
        weights = inputs.mT, hidden.mT, (first + second)[:, None], self.from_encoding.weight.T
        return LabelNetwork._make(each.detach().numpy().copy() for each in (*weights, *personal))


class _Windows:
    """Owns stretches of single outputs, laid end to end, and where a window may start in them."""

    def __init__(self, stretches: Sequence[tuple[int, Tensor]], weights: Tensor) -> None:
        """Each has its teacher's number, and (samples, INPUTS + 1) ending in the difference."""
        self._rows, self._weights = torch.cat([rows for _, rows in stretches]), weights
        self._teachers = torch.cat([torch.full((len(rows),), i) for i, rows in stretches])
        room = torch.cat([torch.arange(len(rows), 0, -1) for _, rows in stretches])
        self.starts = torch.nonzero(room >= WINDOW)[:, 0]

    def losses(
        self, model: _TrainingModel, starts: Tensor, noise: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The weighted error, the information bound, and the embeddings' squared length."""
        rows, teachers = self._rows[starts[:, None] + torch.arange(WINDOW)], self._teachers[starts]
        embeddings = model.embeddings[teachers]
        if noise:
            embeddings = embeddings + noise * torch.randn_like(embeddings)
            signs = torch.randint(2, (len(rows), 1, 1)) * 2.0 - 1  # left and right are alike
            rows = rows * torch.where(torch.arange(INPUTS + 1) == INPUTS - 1, 1.0, signs)
        difference, encoding = model(rows[..., :-1], embeddings)
        errors = (difference - rows[:, SCORED, -1]).square().mean(dim=1) * self._weights[teachers]
        bound = model.log_posterior(embeddings, difference, encoding)
        return errors.mean(), bound, embeddings.square().sum(dim=1).mean()


def train_on_lab(
    teachers: Sequence[Sequence[Run]], sizes: Sequence[float], on_step: OnStep = lambda _: None
) -> Trained:
    """Goes on from the network that tutee ships, with each teacher's calibration runs."""
    styles = (fit_teacher(runs, DEFAULT_PRIOR, sizes) for runs in teachers)
    examples = [[*map(x.training_run, runs)] for x, runs in zip(styles, teachers, strict=True)]
    steps = min(STEPS_EACH * len(teachers), TrainingSettings().steps)
    return train(examples, pretrained(), TrainingSettings(steps=steps), on_step)


def train(
    teachers: Sequence[Sequence[TrainingRun]],
    start: LabelNetwork | None,
    settings: TrainingSettings,
    on_step: OnStep = lambda _: None,
) -> Trained:
    """Goes on from `start`, or from random weights. It keeps the step that did best on the ends of
    the runs, which are held back. That may be the start."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return _train(teachers, start, settings, on_step)


def _train(
    teachers: Sequence[Sequence[TrainingRun]],
    start: LabelNetwork | None,
    settings: TrainingSettings,
    on_step: OnStep,
) -> Trained:
    model, known, held = _TrainingModel(len(teachers)), [], []
    for i, runs in enumerate(teachers):
        early = []
        for inputs, wanted in runs:
            rows = torch.tensor(np.dstack([inputs, wanted]), dtype=torch.float32).swapaxes(0, 1)
            cut = len(wanted) - max(round(settings.held_back * len(wanted)), WINDOW)
            cut = cut if cut >= WINDOW else len(wanted)
            known += [(i, output[:cut]) for output in rows]
            held += [(i, output[cut:]) for output in rows]
            early.append(TrainingRun(inputs[:cut], wanted[:cut]))
        if start:
            inputs, wanted = (np.concatenate(each) for each in zip(*early, strict=True))
            model.embeddings.data[i] = torch.tensor(
                start.fit_embedding(start.encode(inputs), wanted)
            )
    if start:
        model.load(start)
    errors = [np.mean([np.square(run.wanted).mean() for run in runs]) for runs in teachers]
    weights = 1 / (torch.tensor(errors, dtype=torch.float32) + settings.error_floor)
    training, testing = _Windows(known, weights), _Windows(held, weights)
    if not len(testing.starts):
        raise InputError(
            f"Training needs a run of {2 * WINDOW / RATE:g} s without a gap. Calibrate on one.",
            "too_short",
        )
    tested = testing.starts[:: max(len(testing.starts) // 600, 1)]

    @torch.no_grad()
    def held_back_error() -> float:
        return float(testing.losses(model, tested, 0.0)[0])

    shared = [each for each in model.parameters() if each is not model.embeddings]
    optimiser = torch.optim.Adam([{"params": shared}, {"params": [model.embeddings]}], fused=True)
    rates = [settings.rate, settings.embedding_rate]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, settings.steps, pct_start=0.1)
    least = first = held_back_error()
    best = copy.deepcopy(model)
    for left in reversed(range(settings.steps)):
        starts = training.starts[torch.randint(len(training.starts), (settings.batch,))]
        error, bound, length = training.losses(model, starts, settings.embedding_noise)
        optimiser.zero_grad()
        loss = error - settings.information_weight * bound + settings.embedding_penalty * length
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(shared, 1.0)
        optimiser.step()
        schedule.step()
        if (
            left % (settings.steps // settings.checks + 1) == 0
            and (now := held_back_error()) < least
        ):
            least, best = now, copy.deepcopy(model)
        on_step(settings.steps)
    return Trained(best.export(settings.prior_teachers), least / first)
