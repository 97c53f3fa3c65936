"""Where one of a person's adaptive tracks ends and the next begins."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsim.analysis.human.columns import NUMBERED
from hearsim.base.tables.cells import Table, folded
from hearsim.base.units import FloatArray

_RUN = re.compile(rf"(run|session|repeat|repetition|rep){NUMBERED}")
_BLOCK = re.compile(rf"block{NUMBERED}|date")
_COUNTER = re.compile(rf"trial{NUMBERED}|.* this(n|trialn)")


def numbered_tracks(table: Table, heading: str, cells: Any, values: FloatArray | None) -> Any:
    """The track of each row; `cells` numbers each row's listener and conditions.

    A track's label may come again in another run or session. It may also go on through several
    blocks, so a new block or count of trials starts a new track only if the value starts anew.
    """
    import pandas as pd

    def numbered(columns: list[Any]) -> Any:
        keys = pd.DataFrame(dict(enumerate(columns)))
        return keys.groupby(list(keys.columns), sort=False).ngroup().to_numpy()

    def named(pattern: re.Pattern[str]) -> list[Any]:
        found = (c for c in table.columns if pattern.fullmatch(folded(c)) and c != heading)
        return [np.array(table.texts(column)) for column in found]

    labels, runs, blocks = np.array(table.texts(heading)), named(_RUN), named(_BLOCK)
    counters = [c.astype(float) for c in named(_COUNTER) if all(map(_is_count, set(c)))]
    starts = np.zeros(len(labels), dtype=int)
    for rows in pd.Series(starts).groupby(numbered([cells, labels])).indices.values():
        pauses = [each[rows][1:] != each[rows][:-1] for each in blocks]
        pauses += [np.diff(each[rows]) < 0 for each in counters]
        is_new = np.zeros(len(rows), dtype=int)
        if pauses and values is not None:
            is_new[list(_restarts(values[rows], np.any(pauses, axis=0)))] = 1
        starts[rows] = numbered([is_new.cumsum(), *(each[rows] for each in runs)])
    return numbered([labels, starts])


def _is_count(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _restarts(values: FloatArray, pauses: NDArray[np.bool_]) -> Iterator[int]:
    start = 0
    for place in (np.flatnonzero(pauses) + 1).tolist():
        so_far = values[start : place + 1]
        if so_far[-1] == so_far[0] or len(so_far) - 1 in jumps(so_far):
            yield (start := place)


def jumps(values: FloatArray) -> list[int]:
    """The trials that follow a step of over twice the size of the last ones up and down."""
    found = set(range(len(values)))
    for scale in (values, np.log(values)) if (values > 0).all() else (values,):
        last, on_this_scale = {True: np.inf, False: np.inf}, set()
        ends = scale.min(), scale.max()
        for place, step in enumerate(np.diff(scale).tolist(), start=1):
            if step:
                on_this_scale |= {place} if abs(step) > 2.01 * max(last.values()) else set()
                if scale[place] not in ends:  # A bound may have cut the step short.
                    last[step > 0] = abs(step)
        found &= on_this_scale
    return sorted(found)


def first_impossible_move(
    values: FloatArray, correct: NDArray[np.bool_], moving: NDArray[np.bool_], easier_sign: int
) -> int | None:
    """The first trial that no staircase could have come to. Only `moving` trials have a value,
    but a false alarm between them may have made the task easier."""
    places = np.flatnonzero(moving)
    if len(places) < 2:
        return None
    moves = np.diff(values[places]) * easier_sign
    all_right = np.minimum.reduceat(correct, places)[:-1]
    against = ((moves > 0) & all_right) | ((moves < 0) & ~correct[places[:-1]])
    found = [*(np.flatnonzero(against) + 1), *jumps(values[places])]
    return int(places[min(found)]) if found else None
