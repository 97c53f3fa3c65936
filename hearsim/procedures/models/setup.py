"""All that a model needs for the trials at one value of the variable."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from hearsim.base.hashing import digest
from hearsim.base.seeds import Seed
from hearsim.central.pathway import Pathway
from hearsim.observers.observer import ListeningObserver, Observer
from hearsim.observers.trained import TrainedObserver
from hearsim.periphery.tail import Timing
from hearsim.stimuli.corpora.corpus import Item
from hearsim.stimuli.sound import Sound
from hearsim.stimuli.sources.item import playing, plays_item
from hearsim.stimuli.stimulus import Stimulus, equally_long


@dataclass(frozen=True, eq=False)
class Setup:
    """The two stimuli, the pathway and the observer at one value of the variable."""

    target: Stimulus
    reference: Stimulus
    pathway: Pathway | None
    """None for an observer that does not listen."""
    observer: Observer
    value: float | None
    rate_hz: float
    seed: Seed = Seed("1")  # noqa: RUF009
    """The root of the seeds of trials and practice."""
    notes: tuple[Mapping[str, float], Mapping[str, float]] = ({}, {})
    """Numbers to store with each reference and each target interval, such as its level."""
    fixed_timing: Timing | None = None
    """The timing, if it does not follow from the two stimuli."""

    @classmethod
    def of(
        cls,
        target: Stimulus,
        reference: Stimulus,
        pathway: Pathway | None,
        observer: Observer,
        value: float | None,
        rate_hz: float,
    ) -> "Setup":
        """A setup whose intervals are equally long, and whose pathway suits the observer."""
        own = None
        if pathway and isinstance(observer, ListeningObserver):
            if observer.content_key not in pathway.variants:
                pathway.variants[observer.content_key] = observer.at_end_of(pathway)
            own = pathway.variants[observer.content_key]
            if isinstance(observer, TrainedObserver) and observer.framewise and plays_item(target):
                # Each frame has the recording's label, which a frame of added silence cannot show.
                own = replace(own, has_tail=False)
        return cls(*equally_long(target, reference, rate_hz), own, observer, value, rate_hz)

    def stimulus(self, signal: bool) -> Stimulus:
        """The target if `signal`, and otherwise the reference."""
        return self.target if signal else self.reference

    def render(
        self, signal: bool, seed: Seed, item: Item | None = None
    ) -> tuple[Sound, dict[str, float], Timing]:
        """The sound of one interval, the values that were drawn for it, and its timing.

        `item` is the recording to play, if the procedure has a corpus.
        """
        stimulus, timing, notes = self.stimulus(signal), self.timing, dict[str, float]()
        if item:
            stimulus = playing(stimulus, item)
            if self.hides_length:
                stimulus = stimulus.padded_to(timing.total_ms)
            else:
                timing = Timing.of([stimulus])
        return stimulus.render(self.rate_hz, seed.child("sound"), notes), notes, timing

    @cached_property
    def hides_length(self) -> bool:
        """Whether every interval lasts as long as `target`, which holds the longest recording.

        The length of a stretch of neural noise would otherwise reveal that of an inaudible
        recording. An observer of single frames cannot use the length.
        """
        if not (self.pathway and self.pathway.has_tail and plays_item(self.target)):
            return False
        seed_of = self.pathway.periphery.noise_seed
        return seed_of(Seed("1")) != seed_of(Seed("2"))

    def for_subject(self, subject: int, seed: Seed) -> "Setup":
        """The same setup with one subject's fibres and noise."""
        pathway = self.pathway and replace(self.pathway, subject=subject)
        return replace(self, pathway=pathway, seed=seed)

    def without_target(self) -> "Setup":
        """A setup of the reference alone, which other values may have in common with this one.

        It keeps the timing, since a target that ends later lengthens the reference's response too.
        """
        notes, timing = (self.notes[0],) * 2, self.timing
        return replace(self, target=self.reference, value=None, notes=notes, fixed_timing=timing)

    @cached_property
    def timing(self) -> Timing:
        """The timing that target and reference share."""
        return self.fixed_timing or Timing.of([self.target, self.reference])

    @cached_property
    def content_key(self) -> str:
        parts = self.target, self.reference, self.pathway, self.observer
        return digest(parts, self.fixed_timing, self.value, self.rate_hz, self.seed)
