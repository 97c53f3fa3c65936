"""A model that takes a test in a notebook, with no protocol, cache or database."""

from collections.abc import Callable
from dataclasses import replace

from pydantic import ValidationError

from hearsim.base.errors import InputError, Mistakes, ParameterError
from hearsim.base.seeds import Seed
from hearsim.central.pathway import Pathway, check_input
from hearsim.observers.observer import KeyedMemory, ListeningObserver, Memory, Observer
from hearsim.observers.trained import TrainedObserver
from hearsim.procedures.models.coverage import FREQUENCY_KEYS, check_cue
from hearsim.procedures.models.group import ModelGroup, learn_criterion, practise, run_sessions
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.outcome import Answer
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.session import Session, Trial
from hearsim.stimuli.stimulus import DEFAULT_RATE_HZ, Stimulus


class VirtualListener:
    """A pathway and an observer that answer the trials of a procedure.

    `stimulus` makes the sound from keyword arguments: the procedure's variable for the target, and
    the procedure's `reference` in its place for the other intervals. The observer practises when
    it first needs to. A trained observer instead needs the `memory` that its `train` returned.
    """

    def __init__(
        self,
        procedure: Procedure,
        stimulus: Callable[..., Stimulus],
        pathway: Pathway,
        observer: Observer,
        *,
        memory: Memory | None = None,
        rate_hz: float = DEFAULT_RATE_HZ,
        seed: Seed | int = 1,
    ) -> None:
        procedure.check_observer(observer)
        if isinstance(observer, TrainedObserver) and memory is None:
            raise InputError(f"{observer.kind} is a trained observer; give it its `memory`")
        self._procedure, self._stimulus, self._observer = procedure, stimulus, observer
        self._pathway, self._rate_hz, self._seed = pathway, rate_hz, Seed.of(seed)
        self._given = None if memory is None else KeyedMemory(memory)
        self._memories: dict[str, KeyedMemory] = {}
        self._criteria: dict[str, float | None] = {}
        self._models: dict[float | None, ModelGroup] = {}

    def answer(self, trial: Trial) -> Answer:
        """The answer to one trial of a `Session`."""
        ((answer,),) = self._model_at(trial.value).answer(self._procedure, trial)
        return answer

    def run(self) -> Session:
        """Take the whole test. A track that reaches a value that cannot be played ends there."""
        session = Session(self._procedure, self._seed)
        run_sessions([session], lambda value, _: self._model_at(value))
        return session

    def _model_at(self, value: float | None) -> ModelGroup:
        if value not in self._models:
            setup, procedure = self._setup(value), self._procedure
            if not self._models or value in procedure.track.known_values():
                check_cue(
                    setup,
                    procedure,
                    moves_frequency=procedure.variable in FREQUENCY_KEYS,
                    moves_reference=procedure.variable not in procedure.reference,
                )
            memory, criterion = self._given or self._practised(value), None
            if procedure.learns_criterion(self._observer):
                alone = setup.without_target()
                if (key := alone.content_key + memory.content_key) not in self._criteria:
                    self._criteria[key] = learn_criterion(alone, procedure, memory)
                criterion = self._criteria[key]
            self._models[value] = ModelGroup([setup], None, [memory], [criterion])
        return self._models[value]

    def _practised(self, value: float | None) -> KeyedMemory:
        setup = self._setup(self._procedure.practice_value(self._observer, value))
        if setup.content_key not in self._memories:
            self._memories[setup.content_key] = KeyedMemory(practise(setup))
        return self._memories[setup.content_key]

    def _setup(self, value: float | None) -> Setup:
        variable = self._procedure.variable
        values = {variable: value} if variable else {}
        try:
            target = self._stimulus(**values)
            reference = self._stimulus(**values | self._procedure.reference)
            for stimulus in (target, reference):
                stimulus.check(self._rate_hz)
        except (ValidationError, ParameterError) as error:
            raise Mistakes([ParameterError("stimulus", str(error))]) from error
        pathway, observer, rate_hz = self._pathway, self._observer, self._rate_hz
        setup = Setup.of(target, reference, pathway, observer, value, rate_hz)
        pathway.periphery.check_listener(pathway.listener)
        if isinstance(observer, ListeningObserver):
            observer.check(pathway.periphery, setup.target.total_ms)
            quantity = replace(pathway, bin_ms=observer.bin_ms).quantity(
                setup.target.total_ms, rate_hz
            )
            check_input(quantity, observer.accepts, observer.kind)
        return replace(setup, seed=self._seed)
