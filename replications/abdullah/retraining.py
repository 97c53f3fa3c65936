"""The same test frames, after a training without the noise that they share with it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hearsim.base.seeds import Seed
from hearsim.observers.trained import Examples, TrainedObserver
from hearsim.periphery.neurogram import Neurogram
from hearsim.procedures import Classification
from hearsim.protocol.cells.cell import Design
from hearsim.stimuli.sources.item import playing
from replications.abdullah.reuse import Reuse

Kept = dict[str, np.ndarray]
"""By recording, whether each frame is trained on."""


class _Listed(Examples):
    def __init__(self, classes: Sequence[str], pairs: Sequence[tuple[Neurogram, int]]) -> None:
        self._responses, labels = [each for each, _ in pairs], [label for _, label in pairs]
        self.classes, self.labels, self.groups = classes, np.array(labels), np.arange(len(pairs))

    def __getitem__(self, index: int) -> Neurogram:
        return self._responses[index]


def without_reuse(design: Design, trials: pd.DataFrame, reuse: Reuse) -> pd.DataFrame:
    """A row for each subject of `trials`, which are those of the cells with this design.

    A protocol splits whole recordings, so this calls the ear and the observer directly.
    """
    setup = design.at(None)
    stimulus, observer, ear = (
        setup.target,
        setup.observer,
        setup.pathway and setup.pathway.periphery,
    )
    procedure, responses, labels = design.procedure, {}, {}
    assert ear
    assert isinstance(observer, TrainedObserver)
    assert isinstance(procedure, Classification)
    for item in procedure.corpus.items():
        sound = playing(stimulus, item).render(design.rate_hz)
        responses[item.name] = ear.neurogram(sound, bin_ms=observer.bin_ms)
        labels[item.name] = procedure.classes.index(item.fields[procedure.label])

    def percent_correct(kept: Kept) -> float:
        pairs = [(_only(responses[n], own), labels[n]) for n, own in kept.items() if own.any()]
        memory = observer.train(_Listed(procedure.classes, pairs), Seed.of(1))
        answers = {n: observer.class_scores(responses[n], memory) for n in labels if n not in kept}
        correct = np.concatenate([s.argmax(1) == labels[n] for n, s in answers.items()])
        return 100 * float(correct.mean())

    rows = []
    for subject, own in trials.groupby("subject"):
        tested = set(own["item"])
        fresh = {n: reuse.across(n, tested) == "fresh" for n in responses if n not in tested}
        rows.append(
            {
                "subject": subject,
                "frames dropped": 100 * (~np.concatenate(list(fresh.values()))).mean(),
                "all frames": 100 * own.correct.mean(),
                "as many others dropped": percent_correct(as_many(fresh, labels)),
                "shared frames dropped": percent_correct(fresh),
            }
        )
    return pd.DataFrame(rows)


def as_many(kept: Kept, labels: Mapping[str, int]) -> Kept:
    """The control keeps as many frames of each class, but simply its first ones."""
    left: Counter[int] = Counter()
    for name, own in kept.items():
        left[labels[name]] += own.sum()
    control = {}
    for name, own in kept.items():
        control[name] = np.arange(len(own)) < left[labels[name]]
        left[labels[name]] -= len(own)
    return control


def _only(response: Neurogram, frames: np.ndarray) -> Neurogram:
    duration_ms = frames.sum() * response.bin_ms
    return replace(response, counts=response.counts[..., frames], duration_ms=duration_ms)
