"""Crossing measures with listeners, conditions and subjects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from hearsim.analysis.measure.measure import Measure, SoundMeasure
from hearsim.base.errors import Mistakes, ParameterError, inside, suggest
from hearsim.periphery import Listener, Periphery
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.track import AdaptiveTrack
from hearsim.protocol.cells.builder import MAX_CELLS, Builder
from hearsim.protocol.cells.conditions import Scalar
from hearsim.protocol.cells.names import overridden, uses
from hearsim.protocol.cells.sensation import sensation_parts, with_filed_thresholds
from hearsim.protocol.checks.coverage import check_measure
from hearsim.protocol.reading.errors import collecting
from hearsim.stimuli import Stimulus
from hearsim.stimuli.sources.item import playing

HEARING_LOSS = "hearing_loss"
"""The view that shows the simulated ear's actual loss, for each listener with an audiogram."""


@dataclass(frozen=True, eq=False)
class MeasureCell:
    """One measure, to be taken on one ear, before any central stages."""

    view: str
    row: Mapping[str, Scalar]
    """The listener, the subject and the values that the measure depends on."""
    measure: Measure | None
    """None for the view HEARING_LOSS."""
    periphery: Periphery
    listener: Listener
    stimuli: tuple[Stimulus, ...]
    """The sound and its clean version. It is empty for a measure that needs no sound."""
    stimulus_reads: str
    procedure: Procedure | None
    """The procedure, if the sounds play recordings of its corpus."""


def cross_measures(builder: Builder) -> list[MeasureCell]:
    """The cells of all measures, and those of the view HEARING_LOSS."""
    outline, mistakes = builder.outline, Mistakes()
    found: list[MeasureCell] = []
    wanted = {**outline.measures, HEARING_LOSS: None}
    for (view, data), listener in product(wanted.items(), builder.listeners):
        if data is not None or "audiogram" in builder.listeners[listener].settings:
            with collecting(mistakes):
                found += _MeasureCells(builder, view, data, listener).cells()
        if len(found) > MAX_CELLS:
            raise ParameterError("measures", f"there are over {MAX_CELLS:,} cells to measure")
    mistakes.raise_any()
    return found


@dataclass(frozen=True)
class _MeasureCells:
    """Builds the cells of one measure for one listener."""

    builder: Builder
    view: str
    data: Mapping[str, Any] | None
    listener: str

    def cells(self) -> Iterator[MeasureCell]:
        builder, outline = self.builder, self.builder.outline
        ear = builder.written(self.listener, "periphery")[1]
        if ear is None and self.data is not None:
            raise ParameterError("periphery", f"is required by the measure {self.view}")
        if ear is None:
            return
        kind = Measure.kinds.get(str((self.data or {}).get("kind")), Measure)
        uses_sound = issubclass(kind, SoundMeasure)
        if uses_sound and outline.stimulus is None:
            raise ParameterError("stimulus", f"is required by the measure {self.view}")
        profile = builder.written_profile(self.listener)
        read = [ear, profile, self.data, uses_sound and outline.stimulus]
        variable = builder.scope.variable if builder.scope.reads_variable(read) else None
        names = builder.scope.reads(
            read, (variable or self._has_corpus(uses_sound)) and outline.procedure
        )
        for values, columns in builder.combinations(self.listener, names):
            for at_value in self._variable_values(variable, values):
                parts = self._parts({**values, **at_value}, uses_sound)
                for subject in range(outline.subjects.count if self.data else 1):
                    row = {"listener": self.listener, "subject": subject, **columns, **at_value}
                    if not builder.exclusion.covers(row):
                        yield MeasureCell(self.view, row, *parts)

    def _has_corpus(self, uses_sound: bool) -> bool:
        kind = Procedure.kinds.get(str(self.builder.outline.procedure.get("kind")), Procedure)
        return uses_sound and kind.has_corpus

    def _variable_values(
        self, variable: str | None, values: Mapping[str, Any]
    ) -> list[dict[str, float]]:
        if variable is None:
            return [{}]
        track = self.builder.procedure(values).track
        if isinstance(track, AdaptiveTrack) and self.data is not None:
            raise ParameterError(
                ("measures", self.view),
                f"depends on ${variable}, whose values an adaptive track does not fix in advance",
            )
        return [{variable: value} for value in track.known_values()]

    def _parts(
        self, values: Mapping[str, Any], uses_sound: bool
    ) -> tuple[Measure | None, Periphery, Listener, tuple[Stimulus, ...], str, Procedure | None]:
        builder, place = self.builder, ("measures", self.view)
        pathway = builder.pathway(self.listener, values, has_stages=False).at(None)
        assert pathway
        periphery, listener = pathway.periphery, pathway.listener
        if self.data is None:
            return None, periphery, listener, (), "", None
        measure = builder.template(Measure, place, self.data, values).at(None)
        stimuli: tuple[Stimulus, ...] = ()
        procedure = builder.procedure(values) if self._has_corpus(uses_sound) else None
        if isinstance(measure, SoundMeasure):
            stimuli = self._stimuli(measure, periphery, values, procedure)
        items = procedure.extremes if procedure else [None]
        with inside(*place):
            for item in items:
                measure.check(periphery, playing(stimuli[0], item).total_ms if stimuli else 0.0)
        with inside(*builder.written(self.listener, "periphery")[0]):
            check_measure(measure, stimuli, periphery, builder.outline.rate_hz)
        reads = builder.stimulus_reads(values) if uses_sound else ""
        return measure, periphery, listener, stimuli, reads, procedure

    def _stimuli(
        self,
        measure: SoundMeasure,
        periphery: Periphery,
        values: Mapping[str, Any],
        procedure: Procedure | None,
    ) -> tuple[Stimulus, ...]:
        data, place = self.builder.outline.stimulus, ("measures", self.view, "clean")
        read = {str(use)[1:] for use in uses(data)}
        for key in set(measure.clean) - read:
            raise ParameterError(
                (*place, key), f"the stimulus does not read it; {suggest(key, read)}"
            )
        sound, clean = (
            self.builder.stimulus(each, procedure).at(None)
            for each in (values, overridden(values, measure.clean))
        )
        if sound.total_ms != clean.total_ms:
            raise ParameterError(place, "changes the sound's duration")
        with inside("stimulus"):
            for part in sensation_parts(sound) + sensation_parts(clean):
                if part.source.sl_re == "stimulus":
                    raise ParameterError(
                        (*part.path, "sl_re"),
                        f"needs an observer, and the measure {self.view} has none",
                    )
            return tuple(
                with_filed_thresholds(each, each, periphery, self.listener)[0]
                for each in (sound, clean)
            )
