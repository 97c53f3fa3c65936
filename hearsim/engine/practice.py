"""An observer's practice, apart from the test trials."""

from collections.abc import Mapping

import numpy as np

from hearsim.base.errors import InputError
from hearsim.engine.booth import Booth
from hearsim.engine.judging import trial_cost
from hearsim.engine.setup import Setup
from hearsim.observers.observer import ListeningObserver, Memory
from hearsim.periphery.neurogram import Neurogram


def practise(booth: Booth, setup: Setup) -> Memory:
    """What the observer learns from pairs of target and reference that share their noise."""

    def pair(number: int) -> tuple[Neurogram, Neurogram]:
        seed = setup.trial_seed("practice", number)
        target, reference = (booth.play([setup], signal, seed)[0] for signal in (True, False))
        return target.response, reference.response

    observer = setup.parts.observer
    if not isinstance(observer, ListeningObserver) or not observer.practice_pairs:
        return {}
    if not isinstance(memory := observer.learn(pair), Mapping):
        raise InputError(f"`learn` of the observer {observer.kind} must return a dict of arrays")
    return {name: np.asarray(array) for name, array in memory.items()}


def practice_s(setup: Setup) -> float:
    observer = setup.parts.observer
    pairs = observer.practice_pairs if isinstance(observer, ListeningObserver) else 0
    return pairs * trial_cost([setup], 2)[0]
