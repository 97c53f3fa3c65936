"""Models as participants: playing a trial to them, their practice, and their answers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.errors import InputError, Mistakes
from hearsim.base.seeds import Seed
from hearsim.central.pathway import PathwayGroup, ResponseStore
from hearsim.observers.observer import InformedObserver, ListeningObserver, Memory, memory_key
from hearsim.periphery.neurogram import Neurogram
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.outcome import Answer, Notes
from hearsim.procedures.procedure import Layout, Procedure
from hearsim.procedures.session import Session, Trial, trial_seed
from hearsim.stimuli.corpora.corpus import Item
from hearsim.stimuli.sound import Sound


class Interval(NamedTuple):
    """One interval of a trial, as one model heard it."""

    sound: Sound
    """Before any hearing aid."""
    notes: dict[str, float]
    response: Neurogram


class ModelGroup:
    """Models that get the same trials, and so the same sound tokens.

    Each distinct sound is rendered once, and pathways share what they can. A model's answers do
    not depend on which others are in its group.
    """

    def __init__(
        self,
        setups: Sequence[Setup],
        store: ResponseStore | None = None,
        memories: Sequence[Memory] | None = None,
        criteria: Sequence[float | None] | None = None,
    ) -> None:
        self.setups, self._store = setups, store
        self._memories = memories or [{}] * len(setups)
        self._criteria = criteria or [None] * len(setups)
        self._by_stimulus: dict[bool, list[tuple[Setup, list[int], PathwayGroup]]] = {}

    def by_stimulus(self, signal: bool) -> list[tuple[Setup, list[int], PathwayGroup]]:
        """For each distinct stimulus: a setup that has it, and the indices and pathways of all."""
        if signal not in self._by_stimulus:
            indices, pathways = defaultdict(list), defaultdict(list)
            for index, setup in enumerate(self.setups):
                if setup.pathway:
                    key = setup.stimulus(signal).content_key, setup.timing, setup.hides_length
                    indices[key].append(index)
                    pathways[key].append(setup.pathway)
            self._by_stimulus[signal] = [
                (first := self.setups[own[0]], own, PathwayGroup(pathways[key], first.rate_hz))
                for key, own in indices.items()
            ]
        return self._by_stimulus[signal]

    def play(
        self, signal: bool, seed: Seed, item: Item | None = None, ear_seed: Seed | None = None
    ) -> dict[int, Interval]:
        """One interval of the target or the reference, by the index of each model that listens.

        `item` is the recording to play. The neural noise follows `seed`, unless it has `ear_seed`.
        """
        heard, noise = {}, (ear_seed or seed).child("ear")
        for first, indices, pathways in self.by_stimulus(signal):
            sound, notes, timing = first.render(signal, seed, item)
            responses = pathways.respond(sound, timing, noise, self._store)
            for index, response in zip(indices, responses, strict=True):
                own = {**notes, **self.setups[index].notes[signal]}
                heard[index] = Interval(sound, own, response)
        return heard

    def store_keys(self, signal: bool, seed: Seed, item: Item | None) -> Iterator[str]:
        """The keys under which `play` would look for responses in the store."""
        for first, _, pathways in self.by_stimulus(signal):
            sound, _, timing = first.render(signal, seed, item)
            yield from pathways.store_keys(sound, timing, seed.child("ear"))

    @cached_property
    def _leaders(self) -> list[int]:
        """For each model, the first one whose evidence is the same until internal noise is added.

        A fit of the internal noise thus computes the evidence once for all its candidates.
        """
        first: dict[Any, int] = {}
        return [
            first.setdefault(_evidence_key(setup, memory) or index, index)
            for index, (setup, memory) in enumerate(zip(self.setups, self._memories, strict=True))
        ]

    def evidence(
        self, procedure: Procedure, layout: Layout, seed: Seed
    ) -> Iterator[tuple[list[list[float]], Notes | None]]:
        """Each model's evidence with its internal noise, and the notes on the intervals.

        The evidence has one row, or one for each frame if the procedure answers frame by frame.
        """
        signals, own_seed = layout.signal, seed.child("observer")
        intervals = []
        if self.by_stimulus(True):
            intervals = [self.play(s, seed.at(at), layout.item) for at, s in enumerate(signals)]
        noiseless: dict[int, Sequence[Sequence[float]]] = {}
        for index, (setup, leader) in enumerate(zip(self.setups, self._leaders, strict=True)):
            observer, notes = setup.observer, None
            if isinstance(observer, InformedObserver):
                noiseless[index] = [observer.evidence(signals, setup.value, own_seed)]
            else:
                assert isinstance(observer, ListeningObserver)
                heard = [interval[index] for interval in intervals]
                names = dict.fromkeys(name for each in heard for name in each.notes)
                notes = {name: [each.notes.get(name) for each in heard] for name in names} or None
                if leader == index:
                    responses, memory = [each.response for each in heard], self._memories[index]
                    noiseless[index] = procedure.evidence(observer, responses, memory, own_seed)
            yield procedure.with_noise(observer, noiseless[leader], seed), notes

    def answer(self, procedure: Procedure, trial: Trial) -> list[list[Answer]]:
        """For each model one answer, or one for each frame."""
        answers: list[list[Answer]] = []
        by_frame, target = procedure.by_frame, trial.layout.target
        judged = self.evidence(procedure, trial.layout, trial.seed)
        for setup, criterion, (rows, notes) in zip(
            self.setups, self._criteria, judged, strict=True
        ):
            answers.append([])
            for frame, row in enumerate(rows):
                seed = trial.seed.child("answer", frame) if frame else trial.seed.child("answer")
                chosen = procedure.answer(row, target, setup.observer, criterion, seed)
                answers[-1].append(
                    Answer(
                        *chosen[:2], row, notes, frame if by_frame else None, setup.observer.gives
                    )
                )
        return answers


def _evidence_key(setup: Setup, memory: Memory) -> tuple[str, ...] | None:
    observer = setup.observer
    if not isinstance(observer, ListeningObserver) or observer.reads_internal_noise:
        return None
    assert setup.pathway
    heard = setup.target.content_key, setup.reference.content_key, setup.pathway.content_key
    return *heard, _key_without_noise(observer), memory_key(memory)


@cached(LRUCache[str, str](10_000), key=lambda observer: observer.content_key)
def _key_without_noise(observer: ListeningObserver) -> str:
    return observer.model_copy(update={"internal_noise": 0.0}).content_key


def run_sessions(
    sessions: Sequence[Session],
    models_at: Callable[[float | None, tuple[int, ...]], ModelGroup],
    should_pause: Callable[[], bool] = lambda: False,
) -> None:
    """Let models answer sessions that have the same procedure, seed and series, side by side.

    `models_at` gives the models of some sessions, by index, at a value of the variable. If it
    raises Mistakes, that value cannot be played (a gap below 0 ms), and an adaptive track ends.
    """
    groups: dict[tuple[float | None, tuple[int, ...]], ModelGroup] = {}
    while numbers := [each.next_number for each in sessions if each.next_number is not None]:
        number = min(numbers)
        due = tuple(index for index, each in enumerate(sessions) if each.next_number == number)
        first = sessions[due[0]]
        trial = first.next_trial()
        assert trial
        if (trial.value, due) not in groups:
            try:
                groups[trial.value, due] = models_at(trial.value, due)
            except Mistakes:
                if not first.is_adaptive:
                    raise
                first.end_series("at_bound")
                continue
        answers = groups[trial.value, due].answer(first.procedure, trial)
        for index, own in zip(due, answers, strict=True):
            sessions[index].record(trial, *own)
        if should_pause():
            return


def practise(setup: Setup, store: ResponseStore | None = None) -> Memory:
    """What the observer learns from pairs of target and reference that share their noise."""
    observer, model = setup.observer, ModelGroup([setup], store)
    if not isinstance(observer, ListeningObserver) or not observer.practice_pairs:
        return {}

    def pair(number: int) -> tuple[Neurogram, Neurogram]:
        seed = trial_seed(setup.seed, "practice", setup.value, number)
        return model.play(True, seed)[0].response, model.play(False, seed)[0].response

    if not isinstance(memory := observer.learn(pair), Mapping):
        raise InputError(f"`learn` of the observer {observer.kind} must return a dict of arrays")
    return {name: np.asarray(array) for name, array in memory.items()}


def learn_criterion(
    setup: Setup, procedure: Procedure, memory: Memory, store: ResponseStore | None = None
) -> float | None:
    """The procedure's criterion, from trials in which every interval is the reference."""
    model = ModelGroup([setup], store, [memory])
    layout = Layout((False,) * procedure.intervals_per_trial, 0, catch=True)
    evidence = []
    for number in range(procedure.criterion_trials):
        seed = trial_seed(setup.seed, "criterion", None, number)
        rows, _ = next(model.evidence(procedure, layout, seed))
        evidence += rows
    return procedure.learn_criterion(evidence)
