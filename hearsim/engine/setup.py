"""One cell at one value of the variable, and the seeds of its trials."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from hearsim.base.hashing import digest
from hearsim.base.seeds import Seed
from hearsim.engine.timing import interval_timing
from hearsim.periphery.tail import Timing
from hearsim.protocol.cell import Parts
from hearsim.protocol.sensation import SensationPart
from hearsim.stimuli.corpus import Item
from hearsim.stimuli.item import playing
from hearsim.stimuli.stimulus import Stimulus

_RECENT_ITEMS = 256


class Anchor(NamedTuple):
    """What one sensation level refers to."""

    signal: bool
    """Whether the sound is in the target or in the reference."""
    part: SensationPart
    references: tuple[Any, ...]
    """Thresholds to average: each a number in dB SPL, or a node that finds one."""


@dataclass(frozen=True, eq=False)
class Setup:
    parts: Parts
    value: float | None
    rate_hz: float
    fibres: int
    """The periphery's `subject`, which picks the fibres."""
    seed: Seed
    """Stands for the protocol's seed, the subject and the conditions that the stimulus reads."""
    anchors: tuple[Anchor, ...] = ()
    """One for each sensation level that has yet to be turned into dB SPL."""
    played: tuple[Mapping[str, float], Mapping[str, float]] = ({}, {})
    """What sensation levels came to, in the reference and in the target, by column."""

    def trial_seed(self, track: int | str, trial: int) -> Seed:
        """Test trials have numbered tracks and practice has named ones, so they never overlap."""
        value = "" if self.value is None else repr(self.value + 0.0)
        return self.seed.at(track, value, trial)

    def playing(self, item: Item | None) -> "Setup":
        """With a recording of the corpus in its stimulus."""
        if item is None:
            return self
        target, _ = _with_item(self.parts.target, item)
        return replace(self, parts=self.parts._replace(target=target, reference=target))

    @cached_property
    def timing(self) -> Timing:
        return interval_timing(self.parts, self.rate_hz)

    @cached_property
    def content_key(self) -> str:
        anchors = [anchor.references for anchor in self.anchors]
        return digest(self.parts, self.value, self.rate_hz, self.fibres, self.seed, anchors)


@cached(
    LRUCache[Any, Any](_RECENT_ITEMS),
    key=lambda target, item: (id(target), item.file, item.channel),
)
def _with_item(target: Stimulus, item: Item) -> tuple[Stimulus, Stimulus]:
    """The setups of a trial mostly have one stimulus, which is then built and checked once.

    Holding on to `target` keeps its id from passing to another. An equal one would not do, since
    its files may have moved.
    """
    return playing(target, item), target
