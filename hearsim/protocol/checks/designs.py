"""Checks that every cell can be run, at each value that is known in advance."""

from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache, cached

from hearsim.base.errors import InputError, Mistakes, ParameterError, inside
from hearsim.observers.observer import ListeningObserver
from hearsim.procedures.models.setup import Setup
from hearsim.protocol.cells.cell import Cell, Design, described
from hearsim.protocol.checks.coverage import check_trials
from hearsim.protocol.reading.errors import checking, mistakes_in
from hearsim.protocol.training.build import check_trainable
from hearsim.stimuli.corpora.corpus import Item
from hearsim.stimuli.sources.item import playing, plays_item
from hearsim.stimuli.stimulus import Stimulus

MAX_SERIES = 1_000_000
MAX_TRIALS = 1_000_000_000


def check_size(cells: list[Cell]) -> None:
    """Refuse a protocol with too many series or trials."""
    series_count = trials = 0
    for cell in cells:
        series = cell.design.procedure.track.series()
        series_count += len(series)
        trials += sum(each.trials for each in series)
        if series_count > MAX_SERIES or trials > MAX_TRIALS:
            raise ParameterError(
                ("procedure", "track"),
                f"over all cells the limits are {MAX_SERIES:,} values or tracks, and "
                f"{MAX_TRIALS:,} trials",
            )


def check_designs(cells: list[Cell], mistakes: Mistakes) -> None:
    """Try each design at each value that is known in advance; report each faulty key once."""
    faulty, tried = set(), set()
    for design, cell in {cell.design: cell for cell in cells}.items():
        values: Sequence[float | None] = design.procedure.track.known_values() or [None]
        if (varying := _varying_parts(design)) in tried:
            values = values[:1]  # Only the listener is new, and the value does not change it.
        holds_for_all = True
        for value in values:
            try:
                holds_for_all &= _check_design(design, value)
            except InputError as error:
                for mistake in mistakes_in(error):
                    if mistake.path not in faulty:
                        faulty.add(mistake.path)
                        mistakes.add(mistake.path, mistake.reason + _occasion(cell, value))
        if holds_for_all:
            tried.add(varying)


def _varying_parts(design: Design) -> tuple[Any, ...]:
    """The parts of a design whose checks can come out differently at another value."""
    pathway = design.pathway
    try:
        listener = pathway.reads_variable or design.reads_threshold_file
    except Mistakes:
        listener = True
    stimuli = design.target, design.reference, design.procedure.content_key
    return *stimuli, design.observer, pathway.periphery, pathway.central, listener and pathway


def _check_design(design: Design, value: float | None) -> bool:
    """Returns whether the checks that depend on the value would hold for any listener."""
    setup, holds_for_all = design.at(value), True
    if design.training:
        with inside(*design.target.path):
            check_trainable(setup.target)
    if design.procedure.has_corpus:
        _check_recordings(design, setup)
    if design.pathway.periphery:
        with inside(*design.pathway.periphery.path):
            holds_for_all = check_trials(design, setup)
    with inside("procedure"):
        practice_value = design.procedure.practice_value(setup.observer, value)
    design.at(practice_value)
    return holds_for_all


def _check_recordings(design: Design, setup: Setup) -> None:
    """The stimulus has been tried with the longest recording, which leaves the shortest."""
    with checking(*design.target.path):
        if not plays_item(setup.target):
            raise ParameterError((), "needs the corpus's recording in it, as {kind: item}")
        shortest = design.procedure.extremes[0]
        shortest_ms = _checked_duration_ms(setup.target, shortest, design.rate_hz)
    pathway, observer = design.pathway.at(setup.value), setup.observer
    if pathway and isinstance(observer, ListeningObserver):
        design.pathway.check_observer(pathway, observer, design.observer.path, shortest_ms)


@cached(
    LRUCache[Any, float](4096),
    key=lambda target, item, rate_hz: (target.content_key, item.samples_key, item.rate_hz, rate_hz),
)
def _checked_duration_ms(target: Stimulus, item: Item, rate_hz: float) -> float:
    played = playing(target, item)
    played.check(rate_hz)
    return played.total_ms


def _occasion(cell: Cell, value: float | None) -> str:
    values = {
        **cell.columns,
        **({} if value is None else {str(cell.design.procedure.variable): value}),
    }
    return f" (first found with {described(values)})" if values else ""
