"""Splits a file into its episodes, and chooses among episodes and tasks."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.columns import Column, Episode
from tutee.formats.options import ReadOptions, listed

_INDEX = r"(?:[ _]?(?:index|idx|id|no|number|name))?"
EPISODE_COLUMN = re.compile(rf"(?i)(?:episode|demo|demonstration|trial|take){_INDEX}")
TASK_COLUMN = re.compile(rf"(?i)task{_INDEX}")


def split_episodes(whole: Episode) -> list[Episode]:
    """One for each run of rows, if a column numbers the episodes."""
    numbering = next((c for c in whole.columns if EPISODE_COLUMN.fullmatch(c.name)), None)
    if numbering is None:
        return [whole]
    numbers = np.nan_to_num(numbering.load(), posinf=0, neginf=0)
    starts = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(numbers)]
    if 2 * (len(starts) - 1) > len(numbers):  # it counts rows
        return [whole]
    tasks = next((c for c in whole.columns if TASK_COLUMN.fullmatch(c.name)), None)
    kept = [column for column in whole.columns if column not in (numbering, tasks)]
    return [
        replace(
            whole,
            columns=[replace(c, load=partial(_part, c, slice(start, end))) for c in kept],
            number=int(numbers[start]),
            task=_cell(tasks, start) if tasks else whole.task,
        )
        for start, end in pairwise(starts)
    ]


def _part(column: Column, rows: slice) -> Array:
    return column.load()[rows]


def _cell(column: Column, row: int) -> str:
    value = column.load()[row]
    return column.categories()[int(value)] if column.categories else f"{value:g}"


def choose_episodes(episodes: list[Episode], options: ReadOptions) -> list[Episode]:
    """Those that the options ask for. They must all show one task."""
    if options.task is not None:
        tasks = list(dict.fromkeys(episode.task for episode in episodes))
        asked = options.task.casefold().strip()
        found = [task for task in tasks if asked in (task.casefold(), task.partition(":")[0])]
        found = found or [task for task in tasks if asked in task.casefold()]
        if len(found) != 1:
            raise InputError(
                f"--task {options.task} matches {len(found) or 'none'} of its tasks. "
                f"They are: {_tasks(episodes)}.",
                "ambiguous_task",
            )
        episodes = [episode for episode in episodes if episode.task == found[0]]
    if options.episodes is not None:
        numbers = [episode.number for episode in episodes]
        for span in options.episodes:
            if not any(number in span for number in numbers):
                raise InputError(f"It has no episode {span.start}. It has {listed(numbers)}.")
        episodes = [e for e in episodes if any(e.number in span for span in options.episodes)]
    if len(tasks := list({episode.task for episode in episodes})) > 1:
        raise InputError(
            f"It shows {len(tasks)} tasks, and a skill learns one. Choose with --task, or with "
            f"--episodes. The tasks are: {_tasks(episodes)}.",
            "ambiguous_task",
        )
    return episodes


def _tasks(episodes: list[Episode]) -> str:
    counts = Counter(episode.task for episode in episodes)
    return listed((f"{task!r} ({n} episode{'s' * (n != 1)})" for task, n in counts.items()), 40)
