"""One observer for every task: a network that was trained once, and is never trained again."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import FilePath
from hearsim.base.hashing import digest
from hearsim.base.methods import MethodsContext, quoted, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import Index, Positive
from hearsim.observers.general import weights as general_weights
from hearsim.observers.general.maps import BIN_MS, Cells, Rows, joined, maps_of, rows_of, stacked
from hearsim.observers.general.network import (
    FEWEST_PAIRS_FOR_UNIT,
    Attention,
    Weights,
    oddness,
    practised,
)
from hearsim.observers.learner import LearningObserver
from hearsim.observers.observer import Memory, Practice
from hearsim.periphery.neurogram import FIRING, Neurogram, checked_firing
from hearsim.periphery.periphery import Periphery

LONGEST_MS = 20_000


class General(LearningObserver):
    """A network that was trained once on synthetic odd-one-out trials, and takes any task.

    A few pairs of practice show it where to listen, and change no weight. Its score is then in
    SDs of the reference's score, so `internal_noise: x` divides d' by sqrt(1 + x^2) in every task.
    """

    accepts = FIRING
    reads_internal_noise = False

    kind: Literal["general"] = "general"
    pairs: Annotated[Index, Field(le=256)] = 32
    """The number of pairs of target and reference in practice. With 0 it only compares a trial's
    intervals, of which there must be three or more, and its evidence is in log odds."""
    bin_ms: Positive = BIN_MS
    """The network reads bins of 0.1 ms, and no others."""
    weights: FilePath | None = None
    """A file from `hearsim pretrain`, in place of the weights that come with hearsim."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.bin_ms != BIN_MS:
            raise ParameterError("bin_ms", f"must be {BIN_MS:g}, which the network was trained on")
        if not self.pairs and self.learn_at != "easiest":
            raise ParameterError("learn_at", "has no effect with `pairs: 0`, which has no practice")
        if self.internal_noise and 0 < self.pairs < FEWEST_PAIRS_FOR_UNIT:
            raise ParameterError(
                "pairs",
                f"must be {FEWEST_PAIRS_FOR_UNIT} or more with `internal_noise`, whose unit cannot "
                f"be estimated from {self.pairs}",
            )
        if self.weights:
            general_weights.read(self.weights)
        return self

    @property
    def content_key(self) -> str:
        return digest(super().content_key, self.weights or general_weights.bundled())

    @property
    def gives(self) -> Literal["scores", "votes"]:  # type: ignore[override]
        return "scores" if self.pairs else "votes"

    def in_fixed_unit(self) -> Self:
        if 0 < self.pairs < FEWEST_PAIRS_FOR_UNIT:
            return self.model_validate(self.settings() | {"pairs": FEWEST_PAIRS_FOR_UNIT})
        return self

    def check_intervals(self, intervals: int) -> None:
        if not self.pairs and intervals < 3:
            raise ParameterError(
                "pairs",
                "is 0, so the observer can only pick the odd one of three or more intervals; give "
                "the procedure more `intervals`, or leave `pairs` out",
            )

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        super().check(periphery, duration_ms)
        start_ms, stop_ms = self.window_ms or (0, duration_ms)
        if stop_ms - start_ms > LONGEST_MS:
            raise ParameterError(
                "window_ms",
                f"general listens for at most {LONGEST_MS:,} ms of an interval, not "
                f"{stop_ms - start_ms:,.0f}; give it a shorter window",
            )

    @property
    def _weights(self) -> Weights:
        return general_weights.read(self.weights or general_weights.bundled())

    def _maps(self, response: Neurogram) -> list[Cells]:
        if not math.isclose(response.bin_ms, BIN_MS):
            raise InputError(
                f"the observer general needs bins of {BIN_MS:g} ms, but the periphery gave "
                f"{response.bin_ms:g} ms"
            )
        return maps_of(checked_firing(self.attended(response), self.kind), _rows(response))

    def learn(self, practice: Practice) -> Memory:
        heard: list[list[Cells]] = []
        for pair in range(self.pairs):
            responses = practice(pair)
            heard += map(self._maps, responses)
        cells, widths = stacked(heard)
        learned = practised(self._weights, cells[::2], cells[1::2], _rows(responses[0]), widths)
        return {**learned._asdict(), "widths": np.array(widths)}

    def evidence(self, responses: Sequence[Neurogram], memory: Memory, seed: Seed) -> list[float]:
        self.check_intervals(len(responses))
        heard = [self._maps(response) for response in responses]
        if not self.pairs:
            cells, widths = stacked(heard)
            return list(map(float, oddness(np, self._weights, cells, _rows(responses[0]), widths)))
        learned = Attention(*(memory[name] for name in Attention._fields))
        each = (joined(maps, memory["widths"].tolist()) for maps in heard)
        return [float(learned.scores(np, np.where(np.isnan(c), learned.mean, c))) for c in each]

    def methods_text(self, context: MethodsContext) -> str:
        origin = "that had been trained once, on synthetic odd-one-out trials through a normal ear"
        if self.weights:
            origin = f"with the pretrained weights in {quoted(self.weights.path.name)}"
        return sentences(
            f"hearsim's general observer, a convolutional network {origin}",
            "Its weights stayed fixed, and practice only set where in the response it attended"
            if self.pairs
            else "Its weights stayed fixed, and it judged without practice which interval was the "
            "odd one",
        )


def _rows(response: Neurogram) -> Rows:
    if not np.all(response.cfs_hz > 0):
        raise InputError("the observer general needs a frequency above 0 for each channel")
    return rows_of(tuple(response.cfs_hz.tolist()))
