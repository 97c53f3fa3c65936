"""Stretches of noise that NOIZEUS uses for several sentences, and what they do to accuracy."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile
from numpy.typing import NDArray
from scipy.signal import correlate, correlation_lags

from hearsim.base.units import FloatArray
from hearsim.stimuli.corpora.corpus import Item

CLEAN = "clean"
RATE_HZ = 8000
_FRAME = 160
_CONTEXT = (1600, 1200)
"""The samples before and after its end that a frame of either feature draws on."""
_SAME = 0.99
"""Only rounding to 16 bits separates copies. Other pairs correlate by less than 0.8."""


class Overlap(NamedTuple):
    """The samples from `start` to `stop` of one recording's noise are in another's too."""

    name: str
    other: str
    start: int
    stop: int


def noises(items: Sequence[Item], label: str) -> dict[str, dict[str, FloatArray]]:
    """By class and recording: the noisy file minus the clean one."""
    samples = {item.name: soundfile.read(item.file.path)[0] for item in items}
    speech = {i.fields["sentence"]: samples[i.name] for i in items if i.fields[label] == CLEAN}
    found: dict[str, dict[str, FloatArray]] = {}
    for item in items:
        if (kind := item.fields[label]) != CLEAN:
            noise = samples[item.name] - speech[item.fields["sentence"]]
            found.setdefault(kind, {})[item.name] = noise
    return found


def overlaps(noise: Mapping[str, FloatArray]) -> Iterator[Overlap]:
    """Where two are the same but for a gain, for one frame or longer; each pair both ways."""
    for (name, a), (other, b) in combinations(noise.items(), 2):
        lags = correlation_lags(len(a), len(b))
        start, stop = np.maximum(lags, 0), np.minimum(len(a), len(b) + lags)
        sum_a, sum_b = (np.concatenate([[0], np.cumsum(each**2)]) for each in (a, b))
        energy = (sum_a[stop] - sum_a[start]) * (sum_b[stop - lags] - sum_b[start - lags])
        r = correlate(a, b) / np.sqrt(np.where(stop - start < _FRAME, np.inf, energy))
        if r[at := r.argmax()] > _SAME:
            yield Overlap(name, other, start[at], stop[at])
            yield Overlap(other, name, start[at] - lags[at], stop[at] - lags[at])


def exposure(ends: NDArray[np.int64], heard: NDArray[np.bool_]) -> NDArray[np.str_]:
    """For frames that end at these samples: `reused` if all of the 20 ms were `heard`,
    `fresh` if none of the context was, and otherwise `edge`."""
    total = np.concatenate([[0], np.cumsum(heard)])

    def count(before: int, after: int) -> NDArray[np.int64]:
        first, last = np.maximum(ends - before, 0), np.minimum(ends + after, len(heard))
        return np.asarray(total[last] - total[first])

    reused = count(_FRAME, 0) == np.minimum(ends, _FRAME)
    return np.select([reused, count(*_CONTEXT) == 0], ["reused", "fresh"], "edge")


class Reuse:
    """Which recordings of a corpus share noise with others of their class."""

    def __init__(self, items: Sequence[Item], label: str, hop_ms: float) -> None:
        self._shared = [each for own in noises(items, label).values() for each in overlaps(own)]
        self._lengths = {item.name: item.frames for item in items}
        self._hop = round(hop_ms * RATE_HZ / 1000)

    def across(self, name: str, tested: Collection[str]) -> NDArray[np.str_]:
        """Each frame's exposure to the recordings on the other side of the split."""
        heard = np.zeros(self._lengths[name], bool)
        for each in self._shared:
            if each.name == name and (each.other in tested) != (name in tested):
                heard[each.start : each.stop] = True
        return exposure(np.arange(self._hop, len(heard) + 1, self._hop), heard)

    def marked(self, trials: pd.DataFrame) -> pd.DataFrame:
        parts = []
        for _, own in trials.groupby("subject"):
            tested = set(own["item"])
            for name, rows in own.groupby("item"):
                parts.append(rows.assign(exposure=self.across(str(name), tested)[rows.frame]))
        return pd.concat(parts)
