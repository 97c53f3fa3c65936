"""Measures as nodes of the graph, and as rows of their views."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hearsim.analysis.measure.measure import MEASURED_BIN_MS, Ear, ModelAudiogram, SoundMeasure
from hearsim.base.seeds import Seed
from hearsim.engine.cache.cache import Arrays
from hearsim.engine.levels import SensationLevel, ear_thresholds, in_db_spl, nodes_among
from hearsim.engine.nodes.node import Context, Node
from hearsim.engine.nodes.thresholds import ToneThreshold
from hearsim.periphery.listener import HEALTHY
from hearsim.periphery.tail import aid_tail_ms, with_tail
from hearsim.protocol.cells.measures import MeasureCell
from hearsim.protocol.cells.sensation import sensation_parts
from hearsim.protocol.reading.outline import Outline
from hearsim.stimuli.corpora.corpus import Item
from hearsim.stimuli.sound import Sound
from hearsim.stimuli.sources.item import playing
from hearsim.stimuli.stimulus import Stimulus


@dataclass(frozen=True, eq=False)
class _Hearing(Node):
    """One token of a sound in one ear, for a measure."""

    measure: SoundMeasure
    ear: Ear
    stimulus: Stimulus
    levels: Sequence[SensationLevel]
    rate_hz: float
    seed: Seed

    @property
    def inputs(self) -> list[Any]:
        references = [level.thresholds for level in self.levels]
        one_token = self.measure.model_copy(update={"tokens": 1, "clean": {}})
        return [one_token, self.ear, self.stimulus, references, self.rate_hz, self.seed]

    @property
    def needs(self) -> list[Node]:
        return nodes_among(self.levels)

    @property
    def cpu_s(self) -> float:
        duration_ms = self.stimulus.total_ms
        aiding_s = self.ear.listener.aiding_s(duration_ms)
        return aiding_s + self.measure.hearing_s(self.unaided_ear, duration_ms)

    @property
    def unaided_ear(self) -> Ear:
        """A measure gets the sound at the eardrum, so that it need not know of aids."""
        return self.ear._replace(listener=self.ear.listener.unaided)

    def sound(self, context: Context) -> tuple[Sound, dict[str, float]]:
        """The sound, and the level in dB SPL of each part that is in dB SL."""
        stimulus, played = in_db_spl(self.stimulus, self.levels, context, self.rate_hz)
        return stimulus.render(self.rate_hz, self.seed.child("sound")), played


class NormalResponse(_Hearing):
    """A healthy ear's response to the clean sound. All listeners with this periphery share it."""

    title = "normal ear's response"
    shelf = "responses"

    def compute(self, context: Context) -> Arrays:
        return self.measure.reference(self.ear, self.sound(context)[0], self.seed.child("ear"))


@dataclass(frozen=True, eq=False)
class Score(_Hearing):
    """One token of a measure that compares a response with a normal ear's."""

    title = "measure"
    normal: NormalResponse

    @property
    def needs(self) -> list[Node]:
        return [*super().needs, self.normal]

    @property
    def cpu_s(self) -> float:
        return super().cpu_s + self.measure.comparing_s(self.ear.periphery, self.stimulus.total_ms)

    def compute(self, context: Context) -> Arrays:
        (sound, played), reference = self.sound(context), context.result(self.normal)
        sound = self.ear.listener.aided_without_delay(sound)
        score = self.measure.compare(self.unaided_ear, sound, reference, self.seed.child("ear"))
        if not math.isfinite(score):
            raise FloatingPointError(f"the measure {self.measure.kind} gave the score {score}")
        return {name: np.array(value) for name, value in {"score": score, **played}.items()}


class Measurement:
    """One measure on one ear: the nodes that it needs, and the rows that it adds to its view."""

    def __init__(self, cell: MeasureCell, outline: Outline) -> None:
        self.cell, self._rate_hz = cell, outline.rate_hz
        subject = int(cell.row["subject"] or 0)
        fibres, self._seed, _ = outline.subject_seeds(subject)
        fold = outline.subjects.variant("fold", subject)
        self._corpus = cell.procedure and cell.procedure.for_fold(fold, Seed.of(outline.seed))
        self._ear = Ear(cell.periphery, cell.listener, fibres)
        self.needs: list[Node] = []
        if isinstance(measure := cell.measure, SoundMeasure):
            self.needs += self._scores(measure)
        elif isinstance(measure, ModelAudiogram):
            self.needs += [
                ToneThreshold(self._ear._replace(listener=listener), frequency_hz, self._seed)
                for frequency_hz in measure.frequencies_hz
                for listener in (cell.listener, HEALTHY)
            ]

    def _scores(self, measure: SoundMeasure) -> list[Score]:
        cell = self.cell
        levels, clean_levels = (
            tuple(
                SensationLevel(part, ear_thresholds(part, self._ear, self._seed))
                for part in sensation_parts(stimulus)
            )
            for stimulus in cell.stimuli
        )
        tail_ms = cell.periphery.response_tail_ms(MEASURED_BIN_MS)
        tail_ms += aid_tail_ms(cell.listener, self._rate_hz)
        scores = []
        for token in range(measure.tokens):
            played = [playing(stimulus, self._item(token)) for stimulus in cell.stimuli]
            sound, clean = with_tail(played, tail_ms)
            occasion = self._rate_hz, self._seed.at(cell.stimulus_reads, "measure", token)
            normal = NormalResponse(measure, self._ear.normal, clean, clean_levels, *occasion)
            scores.append(Score(measure, self._ear, sound, levels, *occasion, normal))
        return scores

    def _item(self, token: int) -> Item | None:
        return self._corpus.trial_layout(self._seed, 0, token).item if self._corpus else None

    def rows(self, context: Context) -> list[dict[str, Any]]:
        rows, labels = self._rows(context), self.cell.row
        # An audiogram's frequencies must not hide those of a condition that the ear reads.
        return [row | {f"condition_{k}": labels[k] for k in row if k in labels} for row in rows]

    def _rows(self, context: Context) -> list[dict[str, Any]]:
        cell = self.cell
        found = [{k: float(v) for k, v in context.result(node).items()} for node in self.needs]
        if isinstance(cell.measure, ModelAudiogram):
            levels = np.reshape([each["db_spl"] for each in found], (-1, 2))
            return [
                {"frequency_hz": hz, "threshold_db_spl": own, "threshold_db_hl": own - healthy}
                for hz, (own, healthy) in zip(cell.measure.frequencies_hz, levels, strict=True)
            ]
        if cell.measure is not None:
            return [
                {"token": token, **({"item": item.name} if (item := self._item(token)) else {})}
                | each
                for token, each in enumerate(found)
            ]
        requested = dict(cell.listener.audiogram or {})
        reached = cell.periphery.reached_loss_db(cell.listener.unaided, list(requested))
        return [
            {"frequency_hz": hz, "requested_db_hl": asked, "reached_db_hl": got}
            for (hz, asked), got in zip(requested.items(), reached, strict=True)
        ]
