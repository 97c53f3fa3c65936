"""The moves that a cell's staircases made, read from their trials.

People's files do not say where a track's bounds were or how large its steps were, so all of that
is read from the values and answers, for hearsim's own tracks too.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearsim.analysis.rule import Trials
from hearsim.base.component import split_unit
from hearsim.base.units import FloatArray, IntArray
from hearsim.procedures.track import AdaptiveTrack
from hearsim.procedures.tracks.staircase import Scale, Staircase

_SAME = 1e-9
"""Positions closer than this differ only by rounding."""
# Trials that name no staircase are taken for one if they pass all of these.
_LEAST_MOVES_THAT_FOLLOW = 0.9
_MOST_TRIALS_PER_MOVE = 6
_LEAST_REVERSALS = 4


class Move(NamedTuple):
    """A step that a track made, or that its rule demanded."""

    position: float
    """Where the track was. Higher positions are easier."""
    heading: int
    """1 towards easier values, and -1 towards harder ones."""
    size: float
    """0 if the track stayed where it was, and NaN after its last trial."""


@dataclass(frozen=True, eq=False)
class Paths:
    """The staircases of one cell."""

    scale: Scale
    down: int
    up: int
    moves: dict[int, list[Move]]
    """The moves of each track."""

    @cached_property
    def range(self) -> tuple[float, float]:
        """The hardest and the easiest position at which a move was due."""
        positions = [move.position for moves in self.moves.values() for move in moves]
        return min(positions), max(positions)

    def last_steps(self) -> tuple[float, float]:
        """The size of a step to a harder and to an easier value, late in the tracks."""
        sizes: dict[int, list[float]] = {-1: [], 1: []}
        for moves in self.moves.values():
            for heading, found in sizes.items():
                found += [m.size for m in moves if m.heading == heading and m.size > 0][-3:]
        harder, easier = (sorted(each or sizes[-1] or sizes[1] or [1.0]) for each in sizes.values())
        return harder[len(harder) // 2], easier[len(easier) // 2]


def reversals(moves: list[Move]) -> list[int]:
    """The indices of the moves that turned the track round."""
    pairs = enumerate(pairwise(moves), 1)
    return [index for index, (before, move) in pairs if move.heading != before.heading]


@lru_cache(maxsize=1)  # Every rule of a cell calls this, some more than once.
def paths_of(trials: Trials) -> Paths | None:
    """Return the staircases' moves, or None if the trials do not come from staircases."""
    record, value, correct = trials.record, np.asarray(trials.value, float), trials.correct
    track = record.track if record else np.zeros(len(value), dtype=int)
    declared = record.procedure.track if record else None
    is_known = isinstance(declared, AdaptiveTrack) or (record and record.simulated)
    if is_known and not isinstance(declared, Staircase):
        return None
    order = np.argsort(track, kind="stable")
    if record:
        order = order[record.has_target[order]]
    track, value, correct = track[order], value[order], np.asarray(correct, bool)[order]
    if not np.isfinite(value).all():
        return None
    if record and isinstance(declared, Staircase):
        scale = declared.scale(record.procedure.task_info())
        if scale.origin is not None and np.any(scale.side * (value - scale.origin) <= 0):
            return None
        return _replayed(track, value, correct, scale, declared.down, declared.up)
    return _recognised(track, value, correct, trials.variable)


def _recognised(
    track: IntArray, value: FloatArray, correct: NDArray[np.bool_], variable: str
) -> Paths | None:
    """A staircase gets harder after right answers and easier after wrong ones, again and again."""
    votes = (np.sign(np.diff(value)) * np.where(correct[:-1], -1, 1))[np.diff(track) == 0]
    moved, agreed = np.count_nonzero(votes), votes.sum()
    if not moved or moved * _MOST_TRIALS_PER_MOVE < len(value):
        return None
    if (moved + abs(agreed)) / 2 < _LEAST_MOVES_THAT_FOLLOW * moved:
        return None
    log = not split_unit(variable)[1].startswith("db") and value.min() > 0
    scale = Scale(1 if agreed > 0 else -1, 0.0 if log else None, 1)
    paths = _replayed(track, value, correct, scale, 1, 1)
    turns = max(len(reversals(moves)) for moves in paths.moves.values())
    return paths if turns >= _LEAST_REVERSALS else None


def _replayed(
    track: IntArray, value: FloatArray, correct: NDArray[np.bool_], scale: Scale, down: int, up: int
) -> Paths:
    """`down` and `up` are the least runs that move a track; its trials may show longer ones."""
    position = [scale.position(each) for each in value.tolist()]
    tracks, answers = track.tolist(), correct.tolist()
    steps = [
        position[index + 1] - position[index] if tracks[index + 1] == number else math.nan
        for index, number in enumerate(tracks[:-1])
    ] + [math.nan] * bool(tracks)
    runs, run = [], 0
    needed = {True: down, False: up}
    for index, (right, step) in enumerate(zip(answers, steps, strict=True)):
        run = run + 1 if run and right == answers[index - 1] else 1
        runs.append(run)
        if abs(step) > _SAME and right == (step < 0):
            needed[right] = max(needed[right], run)
        if not abs(step) <= _SAME:
            run = 0

    moves: dict[int, list[Move]] = {number: [] for number in tracks}
    for number, here, right, step, run in zip(tracks, position, answers, steps, runs, strict=True):
        if abs(step) > _SAME:
            moves[number].append(Move(here, 1 if step > 0 else -1, abs(step)))
        elif run % needed[right] == 0:
            moves[number].append(Move(here, -1 if right else 1, 0 * step))
    return Paths(scale, needed[True], needed[False], moves)


def converges_on(trials: Trials, paths: Paths) -> float:
    """The share of targets found at which the moves up and down cancel."""
    record = trials.record
    if record and record.simulated and isinstance(record.procedure.track, Staircase):
        return record.procedure.track.converges_on
    harder, easier = paths.last_steps()
    weight = easier / harder if paths.down == paths.up == 1 else 1.0
    rule: dict[str, Any] = {"down": paths.down, "up": paths.up, "up_weight": weight}
    return Staircase.model_construct(**rule).converges_on
