"""The base class of stimuli, with their timing, nesting, checks and rendering."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hearsim.base.component import Component
from hearsim.base.errors import KeyPath, ParameterError, inside
from hearsim.base.methods import MethodsContext, amount, listed
from hearsim.base.seeds import Seed
from hearsim.base.units import MAX_LEVEL_DB_SPL, OFF, Decibels, FloatArray, NonNegative
from hearsim.stimuli.sound import Sound, samples_in

DEFAULT_RATE_HZ = 100_000
MAX_DURATION_MS = 600_000


class Stage(NamedTuple):
    """The context in which a stimulus is rendered: the sample rate, seed and start time."""

    rate_hz: float
    """The sample rate."""
    seed: Seed
    """The source of all randomness in this token, as in `stage.seed.generator()`."""
    start_ms: float
    """The time at which the stimulus starts, counted from the start of the interval."""
    notes: dict[str, float]
    """A dictionary for values that were drawn at random, which are stored with the trial."""


class Part(NamedTuple):
    """A stimulus inside another, with the parameter path that leads to it and its start time."""

    path: KeyPath
    stimulus: "Stimulus"
    start_ms: float


class Stimulus(Component, family="stimulus"):
    """The base class of stimuli, which describe how to make the sound of one interval.

    A subclass defines `body_ms` and `body`. A sound that has a level subclasses `Source` instead.
    One rendering of a stimulus is called a token.
    """

    # These cache work that every token needs. They are slots, which copies and comparisons ignore.
    __slots__ = ("_checked_rate_hz", "_known_children", "_known_parts")

    ends_with_children: ClassVar[bool] = False
    """Whether the stimulus is silent once those inside it are. Reverberation, for example, is
    not."""

    gain_db: Decibels = 0.0
    """A gain on the whole stimulus, on top of any level inside it."""
    onset_ms: NonNegative = 0.0
    """A delay before the stimulus starts, for example within a `mix`."""
    pad_ms: tuple[NonNegative, NonNegative] = (0.0, 0.0)
    """The silence before and after the stimulus."""

    @property
    @abstractmethod
    def body_ms(self) -> float:
        """The duration without onset and padding."""

    @abstractmethod
    def body(self, stage: Stage) -> FloatArray:
        """Return the sound pressure in pascals, without gain, onset and padding.

        The array lasts `body_ms` at `stage.rate_hz`. All randomness must come from `stage.seed`.
        """

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        """Raise a ParameterError if `body` cannot be rendered at this rate and start time."""

    def note_names(self) -> list[str]:
        """Return the names under which `body` writes to `stage.notes`."""
        return []

    def own_db_spl(self, rate_hz: float) -> float:
        """Return the level of the sound that `body` makes itself, apart from its children."""
        return OFF

    @property
    def awaits_threshold(self) -> bool:
        """Whether a level refers to a threshold that is not known yet."""
        return any(part.stimulus.awaits_threshold for part in self.children())

    def child_gain_db(self, name: str | int, rate_hz: float) -> float:
        """Return the gain that `body` applies to the child in the parameter `name`."""
        return 0.0

    def children(self) -> Iterator[Part]:
        """The stimuli directly inside, each with its start within the body."""
        known: tuple[Part, ...] | None = getattr(self, "_known_children", None)
        if known is None:
            object.__setattr__(self, "_known_children", known := tuple(self._find_children()))
        return iter(known)

    def _find_children(self) -> Iterator[Part]:
        for name, value in self:
            if isinstance(value, Stimulus):
                yield Part((name,), value, 0.0)
            elif isinstance(value, tuple):
                for index, item in enumerate(value):
                    if isinstance(item, Stimulus):
                        yield Part((name, index), item, 0.0)

    @property
    def lead_ms(self) -> float:
        """The silence before the body: the onset delay plus the padding."""
        return self.onset_ms + self.pad_ms[0]

    @property
    def total_ms(self) -> float:
        """The duration with the onset delay and padding."""
        return self.lead_ms + self.body_ms + self.pad_ms[1]

    @property
    def sounding_ms(self) -> tuple[float, float]:
        """When the first sound starts and the last ends, leaving out padding at any depth."""
        edges_ms = [p.start_ms + edge for p in self.children() for edge in p.stimulus.sounding_ms]
        edges_ms = edges_ms or [0.0, self.body_ms]
        return self.lead_ms + min(edges_ms), self.lead_ms + max(edges_ms)

    @property
    def end_ms(self) -> float:
        """The time from which every token is silent."""
        wrappers = (part for _, part, _ in self.walk() if any(part.children()))
        if all(part.ends_with_children for part in wrappers):
            return self.sounding_ms[1]
        return self.total_ms - self.pad_ms[1]

    @property
    def timing_varies(self) -> bool:
        """Whether the sound starts or ends at another time in each interval."""
        return any(part.stimulus.timing_varies for part in self.children())

    def render(
        self,
        rate_hz: float = DEFAULT_RATE_HZ,
        seed: Seed | int = 1,
        notes: dict[str, float] | None = None,
    ) -> Sound:
        """Render one token as a `Sound`. Values that are drawn at random are added to `notes`."""
        if getattr(self, "_checked_rate_hz", None) != rate_hz:
            self.check(rate_hz)
            object.__setattr__(self, "_checked_rate_hz", rate_hz)
        stage = Stage(rate_hz, Seed.of(seed), 0.0, {} if notes is None else notes)
        return Sound(self.samples(stage), rate_hz)

    def samples(self, stage: Stage) -> FloatArray:
        """Return the sound pressure in pascals, with gain, onset and padding."""
        body = self.body(stage._replace(start_ms=stage.start_ms + self.lead_ms))
        # Rounded once, so that stimuli that last equally long have equally many samples.
        padded = np.zeros(max(samples_in(self.total_ms, stage.rate_hz), len(body)))
        before = min(samples_in(self.lead_ms, stage.rate_hz), len(padded) - len(body))
        np.multiply(body, math.pow(10, self.gain_db / 20), out=padded[before : before + len(body)])
        return padded

    def child_samples(self, stage: Stage) -> Iterator[FloatArray]:
        """Yield the samples of each child, rendered from a random stream of its own."""
        for path, child, start_ms in self.children():
            yield child.samples(
                stage._replace(seed=stage.seed.child(*path), start_ms=stage.start_ms + start_ms)
            )

    def walk(self, path: KeyPath = (), start_ms: float = 0.0) -> Iterator[Part]:
        """Every stimulus at any depth, innermost first, each with its start in the interval."""
        if path or start_ms:
            return self._walk(path, start_ms)
        known: tuple[Part, ...] | None = getattr(self, "_known_parts", None)
        if known is None:  # The cache omits the stimulus itself, to avoid a reference cycle.
            object.__setattr__(self, "_known_parts", known := tuple(self._walk((), 0.0))[:-1])
        return iter((*known, Part((), self, 0.0)))

    def _walk(self, path: KeyPath, start_ms: float) -> Iterator[Part]:
        for child in self.children():
            child_start_ms = start_ms + self.lead_ms + child.start_ms
            yield from child.stimulus._walk((*path, *child.path), child_start_ms)
        yield Part(path, self, start_ms)

    def check(self, rate_hz: float, from_ms: float = 0.0) -> None:
        """Raise a ParameterError if the stimulus cannot be rendered at this rate and start time."""
        for path, part, start_ms in self.walk((), from_ms):
            with inside(*path):
                _check_nyquist(part, rate_hz)
                _check_duration(part, rate_hz)
                part.check_body(rate_hz, start_ms + part.lead_ms)
        self._check_gains(rate_hz)

    def _check_gains(self, rate_hz: float) -> None:
        parts = list(self.walk())
        raised = {path: part.gain_db for path, part, _ in parts if part.gain_db > 0}
        if not raised or self.awaits_threshold:
            return
        for path, _, _ in parts:
            around = [at for at in raised if at == path[: len(at)]]
            if around and (level_db_spl := self.played_db_spl(path, rate_hz)) > MAX_LEVEL_DB_SPL:
                raise ParameterError(
                    (*max(around, key=raised.__getitem__), "gain_db"),
                    f"gives {level_db_spl:.1f} dB SPL, above the limit, {MAX_LEVEL_DB_SPL:g}",
                )

    def played_db_spl(self, path: KeyPath, rate_hz: float) -> float:
        """Return the level of the source at `path`, including the gains of the stimuli around
        it."""
        level_db_spl = 0.0
        for at, outer, _ in self.walk():
            if at == path:
                level_db_spl += outer.gain_db + outer.own_db_spl(rate_hz)
            elif at == path[: len(at)]:
                level_db_spl += outer.gain_db + outer.child_gain_db(path[len(at)], rate_hz)
        return level_db_spl

    def padded_to(self, total_ms: float) -> Self:
        """A copy with silence at the end, so that it lasts at least this long."""
        before_ms, after_ms = self.pad_ms
        return self.changed((), pad_ms=(before_ms, after_ms + max(0, total_ms - self.total_ms)))

    def changed(self, path: KeyPath, /, **parameters: Any) -> Self:
        """A validated copy, with other parameters for the stimulus at `path`."""
        if path:
            name, inner = str(path[0]), getattr(self, str(path[0]))
            if isinstance(inner, tuple):
                at = int(path[1])
                new = (*inner[:at], inner[at].changed(path[2:], **parameters), *inner[at + 1 :])
            else:
                new = inner.changed(path[1:], **parameters)
            parameters = {name: new}
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.model_validate(given | parameters)

    def methods_subject(self) -> str:
        """How a later sentence of the Methods refers to this stimulus."""
        return "The whole sound" if any(self.children()) else "It"

    def methods_additions(self, context: MethodsContext) -> list[str]:
        subject, (before_ms, after_ms) = self.methods_subject(), self.pad_ms
        changes = [
            "switched off" * (self.gain_db == OFF),
            f"given a gain of {amount(self.gain_db, 'dB')}"
            * (self.gain_db not in (0, OFF) and context.states_level),
            f"delayed by {amount(self.onset_ms, 'ms')}" * bool(self.onset_ms),
            f"preceded by {amount(before_ms, 'ms')} of silence" * bool(before_ms),
            f"followed by {amount(after_ms, 'ms')} of silence" * bool(after_ms),
        ]
        return [f"{subject} was {listed(changes)}" * any(changes)]


def equally_long(first: Stimulus, second: Stimulus, rate_hz: float) -> tuple[Stimulus, Stimulus]:
    """Return both stimuli, padded with silence to the duration of the longer.

    A response ends with its interval. If one interval were longer, its spontaneous spikes would
    give it away, even if no sound could be heard.
    """
    if first.total_ms == second.total_ms:
        return first, second
    # A whole number of samples, so that the two cannot be rounded different ways.
    end_ms = math.ceil(max(first.total_ms, second.total_ms) * rate_hz / 1000) * 1000 / rate_hz
    return first.padded_to(end_ms), second.padded_to(end_ms)


def _check_nyquist(stimulus: Stimulus, rate_hz: float) -> None:
    for name, value in stimulus:
        if name.endswith("_hz") and isinstance(value, float) and value > rate_hz / 2:
            raise ParameterError(
                name, f"{value:g} Hz is above the Nyquist frequency, {rate_hz / 2:g} Hz"
            )


def _check_duration(stimulus: Stimulus, rate_hz: float) -> None:
    key = ("duration_ms",) if "duration_ms" in stimulus.model_fields_set else ()
    if stimulus.total_ms > MAX_DURATION_MS:
        raise ParameterError(
            key, f"lasts {stimulus.total_ms:g} ms; the limit is {MAX_DURATION_MS:,} ms"
        )
    if samples_in(stimulus.body_ms, rate_hz) < 1:
        raise ParameterError(key, f"{stimulus.body_ms:g} ms is under one sample at {rate_hz:g} Hz")
