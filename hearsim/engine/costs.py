"""Estimates of CPU time and cache space, which size the tasks and inform `hearsim plan`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.seeds import Seed
from hearsim.observers.observer import ListeningObserver
from hearsim.periphery.periphery import Cost
from hearsim.procedures.models.group import ModelGroup
from hearsim.procedures.models.setup import Setup
from hearsim.stimuli.stimulus import Stimulus

_RENDER_S_PER_SAMPLE = 4e-8
_ANSWER_S = 2e-5
_LISTENING_S = 1e-4


def interval_cost(setups: Sequence[Setup]) -> Cost:
    """The cost of playing one interval to all the setups."""
    cpu_s, size_bytes = 0.0, 0
    for first, _, pathways in ModelGroup(setups).by_stimulus(True):
        cost = pathways.cost(first.timing)
        cpu_s += cost.cpu_s + _RENDER_S_PER_SAMPLE * first.target.total_ms * first.rate_hz / 1000
        size_bytes += cost.bytes_per_response
    return Cost(cpu_s, size_bytes)


def trial_cost(setups: Sequence[Setup], intervals: int) -> Cost:
    """The cost of one trial for all the setups."""
    cpu_s, size_bytes = interval_cost(setups)
    cpu_s += _LISTENING_S * sum(setup.pathway is not None for setup in setups)
    return Cost(intervals * cpu_s + _ANSWER_S * len(setups), intervals * size_bytes)


def practice_s(setup: Setup) -> float:
    pairs = setup.observer.practice_pairs if isinstance(setup.observer, ListeningObserver) else 0
    return pairs * trial_cost([setup], 2).cpu_s


def one_off_cost(setups: Sequence[Setup]) -> Cost:
    """The part of `interval_cost` that only the first trial pays, since later ones find the same
    response in the cache. That happens when neither the sound nor the ear varies."""
    cpu_s, size_bytes = 0.0, 0
    for first, _, pathways in ModelGroup(setups).by_stimulus(True):
        cost = pathways.cost(first.timing, only_frozen=True)
        if cost.bytes_per_response and _never_varies(first.target, first.rate_hz):
            cpu_s, size_bytes = cpu_s + cost.cpu_s, size_bytes + cost.bytes_per_response
    return Cost(cpu_s, size_bytes)


@cached(LRUCache[Any, bool](10_000), key=lambda stimulus, rate_hz: (stimulus.content_key, rate_hz))
def _never_varies(stimulus: Stimulus, rate_hz: float) -> bool:
    """Whether two tokens of the stimulus are the same."""
    try:
        first, second = (stimulus.render(rate_hz, Seed("cost", str(n))).pascals for n in range(2))
    except Exception:  # The trials will meet the same error, and they can name their cell.
        return False
    return np.array_equal(first, second)
