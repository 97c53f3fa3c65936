"""Naming the class of a recording."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from hearsim.base.errors import ParameterError, inside
from hearsim.base.hashing import digest
from hearsim.base.methods import MethodsContext, listed, quoted, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import Count, Flag
from hearsim.observers.observer import ListeningObserver, Memory, Observer
from hearsim.observers.trained import TrainedObserver
from hearsim.periphery.neurogram import Neurogram
from hearsim.procedures.procedure import Layout, Procedure, largest, pick
from hearsim.procedures.tasks.split import (
    Split,
    check_spelling,
    field_values,
    in_natural_order,
    interleaved,
)
from hearsim.procedures.track import Direction, Track
from hearsim.procedures.tracks.constant import Constant
from hearsim.stimuli.corpora.corpus import Item
from hearsim.stimuli.corpora.labelled import LabelledCorpus

MAX_CLASSES = 1000


class Labelled(NamedTuple):
    """A recording with the index of its class, and the group that a split keeps together."""

    item: Item
    label: int
    group: str


class Classification(Procedure):
    """One recording of a corpus is played, and the answer is its class.

    The stimulus has the recording as `{kind: item}`. Observers are trained on some recordings and
    tested on the others. At each value, no test recording comes again before all have been played.
    """

    has_corpus = True
    layout_keys = Procedure.layout_keys | {"passes"}

    kind: Literal["classification"] = "classification"
    corpus: LabelledCorpus
    """The recordings: a `folder` or a `name`, and a `pattern` or a `manifest` for their fields."""
    label: str = "class"
    """The field to be named."""
    split: Split
    """Which recordings are held out, as in `{by: talker, folds: 6}`."""
    decide: Literal["recording", "frame"] = "recording"
    """Whether an observer that reads single frames answers for each, or sums its evidence."""
    shuffle_labels: Flag = False
    """Whether the labels are shuffled among the recordings, as a control that must end at
    chance."""
    passes: Count | None = None
    """How often each test recording is played at each value, in place of a constant track's
    `trials`. If neither is given, each is played once."""
    reference: dict[str, Any] = Field(default={}, max_length=0)
    """Not used, since a trial has one interval."""
    easier: Direction | None = "higher"
    """Which values make the task easier."""
    track: Track = Constant(trials=1)
    """How the values are chosen; not needed without a variable."""

    @model_validator(mode="before")
    @classmethod
    def _read_passes(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        track = data.get("track", {"kind": "constant"})
        if isinstance(track, Mapping) and track.get("kind") == "constant" and "trials" not in track:
            return {"passes": 1, **data, "track": {**track, "trials": 1}}
        if data.get("passes") is not None:
            raise ParameterError("passes", "needs a constant track without `trials`")
        return data

    @model_validator(mode="after")
    def _check_corpus(self) -> Self:
        if not 2 <= len(self.classes) <= MAX_CLASSES:
            count = f"{len(self.classes):,}"
            raise ParameterError("label", f"has {count} values, and needs 2 to {MAX_CLASSES:,}")
        if self.decide == "frame" and not isinstance(self.track, Constant):
            raise ParameterError("decide", "an adaptive track needs one answer for each recording")
        _check_split(_Division.of(self))
        return self

    @property
    def classes(self) -> Sequence[str]:
        return _classes(_Division.of(self))

    @property
    def answers(self) -> int:
        return len(self.classes)

    @property
    def intervals_per_trial(self) -> int:
        return 1

    @property
    def by_frame(self) -> bool:
        return self.decide == "frame"

    @property
    def extremes(self) -> Sequence[Item]:
        return _extremes(self.corpus)

    def layout(self, seed: Seed) -> Layout:
        return self.for_fold(0, Seed.of(1)).layout(seed)

    def choose(
        self, evidence: Sequence[float], observer: Observer, criterion: float | None, seed: Seed
    ) -> int:
        return largest(evidence, seed)

    def evidence(
        self,
        observer: ListeningObserver,
        responses: Sequence[Neurogram],
        memory: Memory,
        seed: Seed,
    ) -> Sequence[Sequence[float]]:
        assert isinstance(observer, TrainedObserver)
        scores = observer.class_scores(responses[0], memory)
        return list((scores if self.by_frame else scores.mean(axis=0, keepdims=True)).tolist())

    def with_noise(
        self, observer: Observer, evidence: Sequence[Sequence[float]], seed: Seed
    ) -> list[list[float]]:
        return [
            observer.with_noise(row, seed.child("internal noise", frame))
            for frame, row in enumerate(evidence)
        ]

    def check_observer(self, observer: Observer) -> None:
        if not isinstance(observer, TrainedObserver):
            raise ParameterError(
                "kind", f"{observer.kind} cannot name classes; use a trained observer, such as svm"
            )
        if self.by_frame and not observer.framewise:
            raise ParameterError((), "reads whole responses, so it cannot `decide` for each frame")

    def for_fold(self, fold: int, seed: Seed) -> "Fold":
        settings: dict[str, Any] = dict(self) | {"fold": fold, "seed": seed}
        own = Fold.model_construct(**settings)
        trained = {each.label for each in own.training}
        if missing := [name for at, name in enumerate(self.classes) if at not in trained]:
            raise ParameterError(
                ("split", "by"), f"fold {fold} leaves no recording of '{missing[0]}' to train on"
            )
        if self.passes is None:
            return own
        track = self.track.model_copy(update={"trials": self.passes * len(own.test)})
        return own.model_copy(update={"track": track})

    def methods_text(self, context: MethodsContext) -> str:
        times = "once" if self.passes == 1 else f"{self.passes} times"
        shared = listed(map(quoted, self.split.may_share))
        return sentences(
            f"to name the {quoted(self.label)} of one recording in each trial, out of "
            f"{len(self.classes)} classes" + ", with an answer for each frame" * self.by_frame,
            f"The material was {self.corpus.methods_recordings(context)}",
            "The labels were shuffled among the recordings, as a control" * self.shuffle_labels,
            f"The test set was {context.describe(self.split)}, and observers were trained on the "
            "rest",
            f"The same {shared} was allowed in both sets" * bool(shared),
            f"Each test recording was played {times}{' at each value of x' * bool(self.variable)}"
            * bool(self.passes),
        )


class Fold(Classification):
    """A classification with one subject's division into training and test recordings."""

    fold: int
    seed: Seed

    @property
    def training(self) -> Sequence[Labelled]:
        return _sides(_Division.of(self), self.fold, self.seed)[0]

    @property
    def test(self) -> Sequence[Labelled]:
        return _sides(_Division.of(self), self.fold, self.seed)[1]

    @property
    def training_key(self) -> str:
        """A key of what observers are trained on."""
        return digest(_Division.of(self), self.fold, self.seed)

    def layout(self, seed: Seed) -> Layout:
        return _layout(self.test[pick(len(self.test), seed)])

    def trial_layout(self, seed: Seed, track: int, trial: int) -> Layout:
        turn, place = divmod(trial, len(self.test))
        return _layout(_order(_Division.of(self), self.fold, self.seed, track, turn)[place])

    def methods_text(self, context: MethodsContext) -> str:
        return super().methods_text(context)


def _layout(played: Labelled) -> Layout:
    return Layout((True,), played.label, item=played.item)


class _Division(NamedTuple):
    """The settings on which the division of a corpus depends, by which the division is cached."""

    corpus: LabelledCorpus
    label: str
    split: Split
    shuffle_labels: bool

    @classmethod
    def of(cls, procedure: Classification) -> "_Division":
        return cls(*(getattr(procedure, name) for name in cls._fields))

    def labels(self) -> list[str]:
        return field_values(self.corpus.items(), self.label, "label")


@lru_cache(maxsize=16)
def _classes(division: _Division) -> tuple[str, ...]:
    return tuple(in_natural_order(division.labels()))


@lru_cache(maxsize=16)
def _extremes(corpus: LabelledCorpus) -> list[Item]:
    ordered = sorted(corpus.items(), key=lambda item: item.frames / item.rate_hz)
    return [ordered[0], ordered[-1]]


@lru_cache(maxsize=16)
def _check_split(division: _Division) -> None:
    # Phonemes such as s and S, or asa and aSa, are classes of their own.
    words = [name for name in _classes(division) if name[2:] and not re.search("[a-z][A-Z]", name)]
    check_spelling(words, division.label, "label")
    with inside("split"):
        division.split.check(division.corpus.items(), division.label)


@lru_cache(maxsize=64)
def _sides(division: _Division, fold: int, seed: Seed) -> tuple[list[Labelled], list[Labelled]]:
    items, labels = division.corpus.items(), division.labels()
    if division.shuffle_labels:
        labels = seed.child("labels").generator().permutation(labels).tolist()
    groups = division.split.groups(items)
    numbers = {name: at for at, name in enumerate(_classes(division))}
    held_out = division.split.held_out(groups, labels, fold, seed.child("split"))
    every = list(map(Labelled, items, map(numbers.__getitem__, labels), groups))
    return (
        [each for each in every if each.group not in held_out],
        [each for each in every if each.group in held_out],
    )


@lru_cache(maxsize=64)
def _order(division: _Division, fold: int, seed: Seed, track: int, turn: int) -> list[Labelled]:
    test = {each.item.name: each for each in _sides(division, fold, seed)[1]}
    classes = {name: str(each.label) for name, each in test.items()}
    return [test[name] for name in interleaved(classes, seed.child("order", track, turn))]
