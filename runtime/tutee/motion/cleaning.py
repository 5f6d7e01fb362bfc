"""From a recording as people have it to one that can be fitted."""

import numpy as np

from tutee._native.recording_stats import leaps, noise_of
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.canonical import GRIPPER_IDLE, LARGEST
from tutee.motion.curves import lengths, moving_average, size_of
from tutee.motion.trajectory import POSE_NAMES, Trajectory
from tutee.world.poses import continuous

IDLE = 0.005  # of the path's size: an arm that stays this near to an end is not yet moving
SMOOTHING = 0.1  # seconds, in looking for the ends of the motion
MOVING_OVER_NOISE, RESTING_OVER_NOISE = 8, 2
UNDER_WAY = 0.1  # of the path's size; the time taken to get that far is also kept before the onset
LEAD_IN, LONGEST_LEAD_IN = 0.2, 1  # seconds that bound that time
# Changes of effort, in N or N·m, that are a press: as the arm comes to rest, and since it began.
PRESS, LASTING_PRESS, PRESS_OVER_NOISE = 1.0, 3.0, 6
GLITCH_RATIO, GLITCH_SHARE = 5, 0.05  # of its neighbours' distance, and of the path's size
CLOCK_RESET = 20  # usual steps by which time may go back
OTHER_CLOCK = 100  # durations of the rest, beyond which a first or last stamp is dropped


def clean(trajectory: Trajectory) -> Trajectory:
    """The usable samples, with time rising from 0, and unit quaternions whose sign never flips.

    Rows with NaN and lone glitches are dropped, and of equal stamps the first is kept. A recording
    that is mostly broken is refused.
    """
    kept = _usable_rows(trajectory)
    if len(kept) > 10:  # a first or last stamp from another clock, such as 0 before epoch seconds
        first, second, last_but_one, last = kept.time[[0, 1, -2, -1]].tolist()
        far = OTHER_CLOCK * abs(last_but_one - second)
        early, late = abs(second - first) > far, abs(last - last_but_one) > far
        if early or late:
            kept = kept[int(early) : len(kept) - late]
    if np.count_nonzero(kept.time[1:] <= kept.time[:-1]):
        kept = kept[_in_order(kept.time)]
    if len(kept) < 2:
        raise InputError(
            "The recording has fewer than two samples with different times. "
            "Check its time column, or record again."
        )
    time, positions, gripper = kept.time - kept.time[0], kept.positions, kept.gripper
    if kept.is_pose:
        columns = _quaternion_columns(kept)
        turns, positions = continuous(positions[:, columns]), positions.copy()
        positions[:, columns] = turns / lengths(turns)[:, None]
    if len(glitches := _glitches(positions)):
        return clean(kept[np.delete(np.arange(len(kept)), glitches)])
    if gripper is not None:
        known = np.isfinite(gripper)
        gripper = np.interp(time, time[known], gripper[known]).clip(0, 1) if known.any() else None
    keyframes = [float(at - kept.time[0]) for at in kept.keyframes]
    return kept.replace(time=time, positions=positions, gripper=gripper, keyframes=keyframes)


def trim_idle(trajectory: Trajectory) -> Trajectory:
    """The clean recording without the waits at its ends.

    Pauses inside it stay, and so do gripper actions, keyframes and presses at its ends.
    """
    demo = clean(trajectory)
    rows = active_rows(demo)
    return demo if rows == slice(0, len(demo)) else clean(demo[rows])


def active_rows(demo: Trajectory) -> slice:
    """The samples of a clean recording that `trim_idle` keeps."""
    time, positions = demo.time, demo.positions
    if demo.is_pose:  # so that a turn counts as much when lengths are in centimetres
        positions = positions.copy()
        positions[:, _quaternion_columns(demo)] *= max(1, size_of(positions))
    window = int(np.clip(SMOOTHING * len(time) / time[-1], 1, max(len(time) // 20, 1)))
    noise = float(np.linalg.norm(noise_of(time, positions))) / np.sqrt(window)
    positions = moving_average(positions, window)

    first = _onset(time, positions, demo.gripper, noise)
    if first is None:
        return slice(0, len(demo))
    gripper = None if demo.gripper is None else demo.gripper[::-1]
    last = time[-1] - (_onset(time[-1] - time[::-1], positions[::-1], gripper, noise) or 0)
    if demo.effort is not None:
        first, last = _with_presses(demo, demo.effort, positions, window, first, last)
    blur = window / 2 * time[-1] / len(time)
    first, last = min([first - blur, *demo.keyframes]), max([last + blur, *demo.keyframes])
    begin = max(int(np.searchsorted(time, first, "right")) - 1, 0)
    end = int(np.searchsorted(time, last - 1e-9)) + 1
    return slice(begin, min(end, len(demo))) if end - begin > 1 else slice(0, len(demo))


def _with_presses(
    demo: Trajectory, effort: Array, positions: Array, window: int, first: float, last: float
) -> tuple[float, float]:
    """Widens the times of a motion to take in what the arm presses on while it stands still."""
    time, effort = demo.time, np.nan_to_num(effort, posinf=0, neginf=0).clip(-LARGEST, LARGEST)
    noise = float(np.linalg.norm(noise_of(time, effort))) / np.sqrt(window)
    effort = moving_average(effort, window)
    least = max(PRESS, PRESS_OVER_NOISE * noise)
    far = lengths(positions - positions[-1]) >= UNDER_WAY * size_of(positions)
    changed = lengths(effort - effort[np.flatnonzero(far)[-1] if far.any() else 0]) > least
    since_start = lengths(effort - effort[0])
    # Effort that came with the grip is a load. Other effort is a press, for as long as it lasts.
    if demo.gripper is None or abs(demo.gripper[-1] - demo.gripper[0]) < GRIPPER_IDLE:
        changed |= since_start > LASTING_PRESS
        changed &= since_start > least
    if (begun := np.flatnonzero(since_start > least)).size:
        first = min(first, time[begun[0]] - LEAD_IN)
    return first, max(last, float(time[changed].max(initial=-np.inf)) + LEAD_IN)


def _onset(time: Array, positions: Array, gripper: Array | None, noise: float) -> float | None:
    """When the arm or the gripper begins to move; None if neither ever does."""
    onsets = []
    size = size_of(positions)
    distance = lengths(positions - positions[0])
    moving = np.flatnonzero(distance > max(IDLE * size, MOVING_OVER_NOISE * noise, 1e-9))
    if len(moving):
        # A motion starts gently, well before it is plain to see: go back to where it was at rest.
        seen = moving[0]
        still = max(IDLE * size / 50, RESTING_OVER_NOISE * noise)
        resting = np.flatnonzero(distance[:seen] <= still)[-1]
        under_way = time[np.argmax(distance >= min(UNDER_WAY * size, distance.max()))] - time[seen]
        onsets.append(max(time[resting], time[seen] - np.clip(under_way, LEAD_IN, LONGEST_LEAD_IN)))
    if gripper is not None:
        acting = np.flatnonzero(np.abs(gripper - gripper[0]) > GRIPPER_IDLE)
        if len(acting):
            onsets.append(time[acting[0] - 1] - LEAD_IN)
    return float(min(onsets)) if onsets else None


def _quaternion_columns(pose: Trajectory) -> list[int]:
    return [pose.names.index(name) for name in POSE_NAMES[3:]]


def _usable_rows(trajectory: Trajectory) -> Trajectory:
    positions = trajectory.positions
    usable = np.isfinite(trajectory.time) & (
        np.einsum("ij,ij->i", positions, positions) < LARGEST**2
    )
    fault = "hold NaN or infinity"
    if trajectory.is_pose:
        turns = positions[:, _quaternion_columns(trajectory)]
        squares = np.einsum("ij,ij->i", turns, turns)
        usable &= (squares > 0.25) & (squares < 4)
        fault += ", or a quaternion that is far from unit length"
    broken = len(usable) - np.count_nonzero(usable)
    if 2 * broken > len(usable):
        raise InputError(
            f"{broken} of the recording's {len(usable)} samples {fault}. A sensor may have "
            "dropped out, or a column may be empty. Check the source, or record again."
        )
    return trajectory[usable] if broken else trajectory


def _glitches(positions: Array) -> np.ndarray:
    """Samples that leap far from their neighbours and straight back, as a corrupt reading does."""
    rows = np.array(leaps(positions) if len(positions) >= 50 else [], int)  # fewer may be waypoints
    if len(rows):
        before, here, after = (positions[rows + step] for step in (-1, 0, 1))
        leap = np.minimum(lengths(here - before), lengths(after - here))
        size = size_of(np.delete(positions, rows, axis=0))
        rows = rows[leap > np.maximum(GLITCH_RATIO * lengths(after - before), GLITCH_SHARE * size)]
    return rows


def _in_order(time: Array) -> np.ndarray:
    """Indices that make time rise. A lone wild stamp is dropped; a clock that was reset is not."""
    rows = np.arange(len(time))
    before, here, after = time[:-2], time[1:-1], time[2:]
    wild = (before <= after) & ((here < before) | (here > after))
    rows = np.delete(rows, 1 + np.flatnonzero(wild))
    steps = np.diff(time[rows])
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    if steps.min() < -CLOCK_RESET * usual:
        row = rows[steps.argmin() + 1]
        raise InputError(
            f"Time goes back by {-steps.min():.3g} s at sample {row}. The clock may have been "
            "reset, or several recordings joined. Give each as a demonstration of its own."
        )
    return rows[np.unique(time[rows], return_index=True)[1]]
