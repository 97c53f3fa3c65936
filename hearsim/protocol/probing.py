"""Crossing measures with listeners, conditions and subjects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from hearsim.analysis.measure import Measure, SoundMeasure
from hearsim.base.errors import Mistakes, ParameterError, inside, suggest
from hearsim.periphery import Listener, Periphery
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.track import AdaptiveTrack
from hearsim.protocol.conditions import Scalar
from hearsim.protocol.coverage import check_measure
from hearsim.protocol.crossing import MAX_CELLS, Crossing
from hearsim.protocol.mistakes import collecting
from hearsim.protocol.names import overridden, uses
from hearsim.protocol.sensation import check_sensation, sensation_parts
from hearsim.stimuli import Stimulus
from hearsim.stimuli.item import playing

HEARING_LOSS = "hearing_loss"
"""The view, made for any listener with an audiogram, of the loss that the ear really has."""


@dataclass(frozen=True, eq=False)
class Probe:
    """One measure, to be taken on one ear."""

    view: str
    row: Mapping[str, Scalar]
    """The listener, the subject and the values that the measure depends on."""
    measure: Measure | None
    """None for the view HEARING_LOSS."""
    periphery: Periphery
    listener: Listener
    stimuli: tuple[Stimulus, ...]
    """The sound and the clean sound, or none."""
    stimulus_reads: str
    procedure: Procedure | None
    """If the sounds play its corpus's recordings."""


def probes(crossing: Crossing) -> list[Probe]:
    outline, mistakes = crossing.outline, Mistakes()
    found: list[Probe] = []
    wanted = {**outline.measures, HEARING_LOSS: None}
    for (view, data), listener in product(wanted.items(), crossing.members):
        if data is not None or "audiogram" in crossing.members[listener].settings:
            with collecting(mistakes):
                found += _Prober(crossing, view, data, listener).probes()
        if len(found) > MAX_CELLS:
            raise ParameterError("measures", f"there are over {MAX_CELLS:,} cells to measure")
    mistakes.raise_any()
    return found


@dataclass(frozen=True)
class _Prober:
    crossing: Crossing
    view: str
    data: Mapping[str, Any] | None
    listener: str

    def probes(self) -> Iterator[Probe]:
        crossing, outline = self.crossing, self.crossing.outline
        ear = crossing.slots.written_ear(self.listener)[1]
        if ear is None and self.data is not None:
            raise ParameterError("periphery", f"is required by the measure {self.view}")
        if ear is None:
            return
        kind = Measure.kinds.get(str((self.data or {}).get("kind")), Measure)
        hears = issubclass(kind, SoundMeasure)
        if hears and outline.stimulus is None:
            raise ParameterError("stimulus", f"is required by the measure {self.view}")
        read = [
            ear,
            self.crossing.members[self.listener].settings,
            self.data,
            hears and outline.stimulus,
        ]
        variable = crossing.scope.variable if crossing.scope.reads_variable(read) else None
        names = crossing.scope.reads(
            read, (variable or self._has_corpus(hears)) and outline.procedure
        )
        for values, columns in crossing.crossed(self.listener, names):
            for own in self._variable_values(variable, values):
                parts = self._parts({**values, **own}, hears)
                for subject in range(outline.subjects.count if self.data else 1):
                    row = {"listener": self.listener, "subject": subject, **columns, **own}
                    if not crossing.exclusion.covers(row):
                        yield Probe(self.view, row, *parts)

    def _has_corpus(self, hears: bool) -> bool:
        kind = Procedure.kinds.get(str(self.crossing.outline.procedure.get("kind")), Procedure)
        return hears and kind.has_corpus

    def _variable_values(
        self, variable: str | None, values: Mapping[str, Any]
    ) -> list[dict[str, float]]:
        if variable is None:
            return [{}]
        track = self.crossing.slots.procedure(values).track
        if isinstance(track, AdaptiveTrack) and self.data is not None:
            raise ParameterError(
                ("measures", self.view),
                f"depends on ${variable}, whose values an adaptive track does not fix in advance",
            )
        return [{variable: value} for value in track.known_values()]

    def _parts(
        self, values: Mapping[str, Any], hears: bool
    ) -> tuple[Measure | None, Periphery, Listener, tuple[Stimulus, ...], str, Procedure | None]:
        crossing, place = self.crossing, ("measures", self.view)
        periphery_slot, listener_slot = crossing.slots.ear(self.listener, values)
        assert periphery_slot
        periphery, listener = periphery_slot.at(None), listener_slot.at(None)
        with inside(*listener_slot.path):
            periphery.check_listener(listener)
        if self.data is None:
            return None, periphery, listener, (), "", None
        measure = crossing.slots.slot(Measure, place, self.data, values).at(None)
        stimuli: tuple[Stimulus, ...] = ()
        procedure = crossing.slots.procedure(values) if self._has_corpus(hears) else None
        if isinstance(measure, SoundMeasure):
            stimuli = self._stimuli(measure, periphery, values, procedure)
        items = procedure.extremes if procedure else [None]
        with inside(*place):
            for item in items:
                measure.check(periphery, playing(stimuli[0], item).total_ms if stimuli else 0.0)
        with inside(*periphery_slot.path):
            check_measure(measure, stimuli, periphery, crossing.outline.rate_hz)
        reads = crossing.stimulus_reads(values) if hears else ""
        return measure, periphery, listener, stimuli, reads, procedure

    def _stimuli(
        self,
        measure: SoundMeasure,
        periphery: Periphery,
        values: Mapping[str, Any],
        procedure: Procedure | None,
    ) -> tuple[Stimulus, ...]:
        data, place = self.crossing.outline.stimulus, ("measures", self.view, "clean")
        read = {str(use)[1:] for use in uses(data)}
        for key in set(measure.clean) - read:
            raise ParameterError(
                (*place, key), f"the stimulus does not read it; {suggest(key, read)}"
            )
        sound, clean = (
            self.crossing.slots.stimulus(each, procedure).at(None)
            for each in (values, overridden(values, measure.clean))
        )
        if sound.total_ms != clean.total_ms:
            raise ParameterError(place, "changes the sound's duration")
        for stimulus in (sound, clean):
            with inside("stimulus"):
                check_sensation(stimulus, periphery, self.listener)
                for part in sensation_parts(stimulus):
                    if part.source.sl_re == "stimulus":
                        raise ParameterError(
                            (*part.path, "sl_re"), f"needs an observer, which {self.view} has not"
                        )
        return sound, clean
