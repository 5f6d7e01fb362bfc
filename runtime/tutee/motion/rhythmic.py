"""Motions that repeat: stirring, wiping, sawing.

One cycle is learned from all that were shown. A run keeps the taught tempo, so its duration says
how long it goes on. A steady advance (wiping along a table) is spread over the whole run.
"""

from typing import NamedTuple

import numpy as np

from tutee._native.primitives import Rhythmic
from tutee._native.recording_stats import noise_of
from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.alignment import pose_weights
from tutee.motion.canonical import GRIPPER_IDLE, gripper_of, resample
from tutee.motion.curves import moving_average, rms_distance, size_of
from tutee.motion.outliers import screen
from tutee.motion.program import ControllerSpec, read_seconds
from tutee.motion.skill import Skill
from tutee.motion.skill_record import Lesson, require
from tutee.motion.spline_bases import MIN_BASES, read_bases
from tutee.motion.trajectory import Trajectory

RAMP_CYCLES = 0.15
TABLE = 256  # phases in a cycle's tables
MAX_HARMONICS = 32
HARMONIC_OVER_NOISE = 25  # in power; a weaker harmonic is dropped
TRACKED_CYCLES, TRACKING_ROUNDS = 1.9, 3  # from so many cycles, a wandering tempo is tracked
FULL_SWING = 0.8  # of the usual amplitude
# The search for the period.
LONGEST_LAG = 0.7  # of the recording
DIP_DEPTH = 0.3  # of the greatest difference at any shorter lag
WORST_SCORE = 0.4  # of the best dip, beyond which the motion does not repeat
VALLEY = 1.2  # times the first dip's lag; noise makes many dips in one valley


class Cycle(NamedTuple):
    period: float
    table: Array  # (TABLE, dimensions) at even phases, as the motion began
    advance: Array  # (dimensions,) over the whole demonstration
    gripper: Array  # (TABLE,) NaN if it does not act
    error: float


class RhythmicSkill(Skill):
    model = "rhythmic"

    @staticmethod
    def learn(demos: list[Trajectory], n_basis: int = 50, period: float | None = None) -> Lesson:
        cycles = [_cycle_of(demo, period) for demo in demos]
        weights = pose_weights(size_of(cycles[0].table[:, :3])) if demos[0].is_pose else 1.0
        cycles = [_in_step(cycle, cycles[0]) for cycle in cycles]
        kept, set_aside = screen([cycle.table * weights for cycle in cycles])
        cycles, demos = [cycles[i] for i in kept], [demos[i] for i in kept]
        tables = np.array([cycle.table for cycle in cycles])
        duration = float(np.median([demo.duration for demo in demos]))
        parameters = {
            "period": np.array([np.median([cycle.period for cycle in cycles])]),
            "weights": _periodic_weights(tables.mean(axis=0), read_bases(n_basis)),
            "advance": np.mean([cycle.advance for cycle in cycles], axis=0),
        }
        if grips := [cycle.gripper for cycle in cycles if np.ptp(cycle.gripper) > GRIPPER_IDLE]:
            parameters["gripper"] = np.median(grips, axis=0)
        path = _cycles_spec(parameters, duration).path
        rows = np.linspace(0, TABLE * duration / parameters["period"][0], len(path)).astype(int)
        spread = tables.std(axis=0)
        return Lesson(
            duration=duration,
            path=path,
            parameters=parameters,
            error=float(np.hypot(np.mean([cycle.error for cycle in cycles]), rms_distance(spread))),
            spread=spread[rows % TABLE] if len(demos) > 1 else None,
            set_aside=set_aside,
        )

    @property
    def period(self) -> float:
        """Seconds per cycle."""
        return float(self._lesson.parameters["period"][0])

    def _check(self) -> None:
        require(self._parameter("period", 1)[0] >= 1e-6, "its period is not positive")
        weights = self._parameter("weights", None, len(self.names))
        require(len(weights) >= MIN_BASES, "it has too few bases")
        self._parameter("advance", len(self.names))
        if "gripper" in self._lesson.parameters:
            self._parameter("gripper", TABLE)

    def _plan(
        self, start: Array | None, goal: Array | None, duration: float, objects: dict[str, Array]
    ) -> ControllerSpec:
        return _cycles_spec(self._lesson.parameters, duration)


def _cycles_spec(parameters: dict[str, Array], duration: float) -> ControllerSpec:
    weights, advance = parameters["weights"], parameters["advance"]
    cycles = duration / parameters["period"][0]
    phases = np.linspace(0, 1, int(np.clip(32 * cycles, 64, 4096)))
    path = sample_spline(weights, phases * cycles % 1) + phases[:, None] * advance
    gripper = None
    if "gripper" in parameters:
        turns = np.linspace(0, cycles, int(np.clip(64 * cycles, 500, 200_000)))
        gripper = np.interp(turns, np.arange(TABLE) / TABLE, parameters["gripper"], period=1)
    body = np.concatenate([[cycles], advance, [len(weights)], weights.ravel()])
    return ControllerSpec(Rhythmic, body, path, min(RAMP_CYCLES / cycles, 0.5), gripper)


def _cycle_of(demo: Trajectory, period: float | None) -> Cycle:
    count = int(np.clip(len(demo), 1024, 16384))
    positions, phases = resample(demo, count), np.linspace(0, 1, count)
    if period is None:
        cycles = (count - 1) / _repeat_length(positions)
    else:
        cycles = demo.duration / read_seconds("period", period)
        if not 0.95 <= cycles <= len(demo) / 4:
            raise InputError(
                f"A period of {period} s does not fit a recording of {len(demo)} samples in "
                f"{demo.duration:.3g} s. Record a whole cycle or more, or leave the period out."
            )
    harmonics = np.arange(1, int(np.clip(len(demo) / cycles / 4, 1, MAX_HARMONICS)) + 1)

    def waves(turns: Array) -> Array:
        angles = 2 * np.pi * np.outer(turns, harmonics)
        return np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(turns))])

    def regress(turns: Array, steady: np.ndarray, values: Array) -> tuple[Array, float]:
        design = np.column_stack([waves(turns), phases])[steady]
        gram = design.T @ design + 1e-9 * count * np.eye(design.shape[1])
        solution = np.linalg.solve(gram, design.T @ values[steady])
        return solution, rms_distance(design @ solution - values[steady])

    origin = positions.mean(axis=0)
    positions -= origin
    turns, steady = cycles * phases, np.ones(count, bool)
    solution, error = regress(turns, steady, positions)
    if cycles >= TRACKED_CYCLES:  # cycles that are averaged out of step would shrink
        for _ in range(TRACKING_ROUNDS):
            turns, steady, cycles = _track(positions - np.outer(phases, solution[-1]), cycles)
            solution, error = regress(turns, steady, positions)

    # A harmonic that noise alone would give is dropped: played back, it would only shake.
    pairs = solution[:-2].reshape(2, len(harmonics), -1)
    chance = 2 * noise_of(demo.time, demo.positions) ** 2 / min(len(demo), count)
    pairs *= np.square(pairs).sum(axis=0) > HARMONIC_OVER_NOISE * chance

    at = np.arange(TABLE) / TABLE
    gripper = np.full(TABLE, np.nan)
    if (grips := gripper_of(demo)) is not None:
        passes = np.interp(np.arange(max(int(turns[-1]), 1))[:, None] + at, turns, phases)
        gripper = np.median(np.interp(passes, np.linspace(0, 1, len(grips)), grips), axis=0)
    table = origin + waves(at) @ solution[:-1]
    return Cycle(period or demo.duration / cycles, table, solution[-1], gripper, error)


def _repeat_length(positions: Array) -> float:
    """The shortest lag, in samples, after which the path comes again (the YIN method)."""
    count = len(positions)
    signal = positions - positions.mean(axis=0)
    spectrum = np.fft.rfft(signal, 2 * count, axis=0)
    products = np.fft.irfft((np.abs(spectrum) ** 2).sum(axis=1))[:count]
    lags = np.arange(1, int(LONGEST_LAG * count))
    energy = np.append(0, np.cumsum((signal**2).sum(axis=1)))
    sums = np.vstack([np.zeros(signal.shape[1]), np.cumsum(signal, axis=0)])
    # The variance of x(t + lag) - x(t): a steady advance only moves its mean.
    pairs = count - lags
    shift = (sums[-1] - sums[lags] - sums[pairs]) / pairs[:, None]
    change = (energy[pairs] + energy[-1] - energy[lags] - 2 * products[lags]) / pairs
    change = np.maximum(change - (shift**2).sum(axis=1), 0)
    score = (change * lags + 1e-30) / (np.cumsum(change) + 1e-30)
    dips = 1 + np.flatnonzero((score[1:-1] < score[:-2]) & (score[1:-1] <= score[2:]))
    dips = dips[change[dips] < DIP_DEPTH * np.maximum.accumulate(change)[dips]]
    if len(dips) == 0 or score[dips].min() > WORST_SCORE:
        raise InputError(
            "The demonstration does not repeat. Show two cycles or more, give `period`, "
            'or use model="dmp" for a motion that happens once.'
        )
    first = dips[score[dips] < 2 * score[dips].min() + 0.02][0]
    near = dips[(dips >= first) & (dips < VALLEY * first)]
    best = near[change[near].argmin()]
    before, here, after = change[best - 1 : best + 2]
    bend = before - 2 * here + after
    return float(lags[best] + (np.clip((before - after) / (2 * bend), -1, 1) if bend > 0 else 0))


def _track(positions: Array, cycles: float) -> tuple[Array, np.ndarray, float]:
    """The cycles done at each sample, which samples are in full swing, and the cycles in all.

    Averaging over one period isolates the strongest harmonic, whose angle then tells the lag.
    """
    phases = np.linspace(0, 1, len(positions))
    window = round((len(positions) - 1) / cycles)
    signal = positions - moving_average(positions, window)

    def demodulate(harmonic: int) -> np.ndarray:
        carrier = np.exp(-2j * np.pi * harmonic * cycles * phases)
        return moving_average(signal * carrier[:, None], window)

    harmonic = max((1, 2, 3), key=lambda k: float((np.abs(demodulate(k)) ** 2).sum()))
    swing = demodulate(harmonic)
    amplitude = np.linalg.norm(swing, axis=1)
    usual = np.quantile(amplitude, 0.75)
    angle = np.unwrap(np.angle(swing @ swing[np.abs(amplitude - usual).argmin()].conj()))
    turns = cycles * phases + angle / (2 * np.pi * harmonic)
    steady = amplitude > FULL_SWING * usual
    inner = steady.copy()
    inner[: window // 2] = inner[len(inner) - window // 2 :] = False
    if inner.sum() > window / 2:
        cycles = float(np.polyfit(phases[inner], turns[inner], 1)[0])
    return turns - turns[0], steady, cycles


def _in_step(cycle: Cycle, other: Cycle) -> Cycle:
    """The cycle, begun at the phase where it best matches the other."""
    spectra = np.fft.rfft(other.table, axis=0) * np.fft.rfft(cycle.table, axis=0).conj()
    lag = int(np.fft.irfft(spectra.sum(axis=1)).argmax())
    return cycle._replace(table=np.roll(cycle.table, lag, 0), gripper=np.roll(cycle.gripper, lag))


def _periodic_weights(table: Array, bases: int) -> Array:
    """Control points of the closed spline through a cycle's harmonics; the last three repeat."""
    harmonics = np.arange(min(bases // 2, MAX_HARMONICS + 1))
    # A cubic B-spline passes each harmonic with this gain.
    gain = np.sinc(harmonics / bases)[:, None] ** 4
    spectrum = np.fft.rfft(table, axis=0)[harmonics] / gain * bases / TABLE
    return np.fft.irfft(spectrum, bases, axis=0)[np.arange(-1, bases + 2) % bases]
