"""Building the plan of an observer's training, and checking it before anything is computed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hearsim.base.errors import InputError, KeyPath, Mistakes, ParameterError, inside, suggest
from hearsim.base.hashing import digest
from hearsim.central.pathway import Pathway
from hearsim.observers.observer import Observer
from hearsim.observers.trained import TrainedObserver
from hearsim.periphery import Listener, Periphery
from hearsim.procedures.models.coverage import check_training
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.tracks.staircase_range import staircase_values
from hearsim.protocol.cells.builder import Builder, longest_item
from hearsim.protocol.cells.conditions import read_levels
from hearsim.protocol.cells.names import Use, substitute, unescaped, uses
from hearsim.protocol.cells.sensation import sensation_parts, with_filed_thresholds
from hearsim.protocol.cells.templates import PathwayTemplate
from hearsim.protocol.reading.errors import collecting
from hearsim.protocol.training.plan import TrainingPlan, TrainingSet
from hearsim.protocol.training.section import (
    Training,
    TrainingSounds,
    without_training_names,
    written_sets,
)
from hearsim.stimuli.sources.item import playing, plays_item
from hearsim.stimuli.stimulus import Stimulus

MAX_COMBINATIONS = 100_000
_FEWEST_PAIRS = 200
_STAIRCASE_PLAYS = 3
"""The number of a staircase's values at which each recording is played."""

CheckedSets = dict[str, tuple[TrainingSet, list[Stimulus]]]


class TrainingBuilder:
    """Builds the training plans of one protocol. Each set of sounds is checked only once."""

    def __init__(self, builder: Builder, sets: CheckedSets | None = None) -> None:
        self._builder, self._outline = builder, builder.outline
        self._variable = builder.scope.variable
        self._sets = {} if sets is None else sets
        self._plans: dict[tuple[str, ...], TrainingPlan] = {}
        self._names: dict[tuple[str, str], list[str]] = {}

    def read(self, observer: str) -> Iterator[Any]:
        """The parts of the protocol that an observer, and any that it starts from, depend on."""
        for name in self._lineage(observer):
            yield (data := without_training_names(self._outline.observers[name], self._variable))
            training = data.get("training")
            listener = training.get("listener") if isinstance(training, dict) else None
            if isinstance(listener, str) and listener in self._builder.listeners:
                yield self._builder.listeners[listener].settings
                yield [self._builder.written(listener, key)[1] for key in ("periphery", "central")]

    def _lineage(self, observer: str) -> list[str]:
        """The observer, the one that it starts `from`, and so on."""
        names, observers = [observer], self._outline.observers
        while isinstance(training := observers[names[-1]].get("training"), dict):
            place = ("observers", names[-1], "training", "from")
            if (start := training.get("from")) is None:
                break
            if not isinstance(start, str) or start not in observers:
                raise ParameterError(place, f"is no observer's name; {suggest(start, observers)}")
            if start in names:
                raise ParameterError(place, f"goes in a circle: {' -> '.join([*names, start])}")
            names.append(start)
        return names

    def plan(
        self, name: str, listener: str, values: Mapping[str, Any], procedure: Procedure
    ) -> TrainingPlan | None:
        """The training of an observer in one cell, or None if that observer is not trained."""
        written, place = self._outline.observers[name], ("observers", name, "training")
        if not issubclass(Observer.kinds.get(str(written.get("kind")), Observer), TrainedObserver):
            if "training" in written and str(written.get("kind")) in Observer.kinds:
                raise ParameterError(place, f"{written['kind']} is not trained")
            return None
        if (name, listener) not in self._names:
            self._names[name, listener] = self._conditions_read(name, listener)
        read = {*self._names[name, listener], *(k.partition(".")[0] for k in procedure.reference)}
        key = (
            name,
            listener,
            procedure.content_key,
            repr([v for v in values.items() if v[0] in read]),
        )
        if key not in self._plans:
            self._plans[key] = self._plan(name, listener, values, procedure)
        return self._plans[key]

    def _conditions_read(self, name: str, listener: str) -> list[str]:
        """The conditions on which a plan may depend. Cells that agree in these share one plan."""
        builder = self._builder
        parts = [*self.read(name), self._outline.procedure]
        parts += [builder.written(listener, key)[1] for key in ("periphery", "central")]
        for each in self._lineage(name):
            training = self._outline.observers[each].get("training")
            training = training if isinstance(training, dict) else {}
            if not isinstance(training.get("listener"), dict):  # A `$name` could pick any of them.
                parts += [self._outline.listeners, self._outline.periphery, self._outline.central]
            sets = training.get("sets")
            for one in sets if isinstance(sets, list) and sets else [training]:
                if not (isinstance(one, dict) and isinstance(one.get("stimulus"), dict)):
                    parts.append(self._outline.stimulus)
        return builder.scope.reads(*parts)

    def _plan(
        self, name: str, listener: str, values: Mapping[str, Any], procedure: Procedure
    ) -> TrainingPlan:
        written, place = self._outline.observers[name], ("observers", name, "training")
        training = self._training(written.get("training", {}), place, values)
        ear = self._ear(training.listener, listener, place, values)
        pathway = ear.at(None)
        assert pathway
        template = self._builder.observer(name, values)
        if template.variable_paths:
            raise ParameterError(template.path, "is trained once, so it cannot read the variable")
        observer = template.at(None)
        assert isinstance(observer, TrainedObserver)
        start = self.plan(training.start, listener, values, procedure) if training.start else None
        with inside(*place, "from"):
            if training.start and start is None:
                raise ParameterError((), f"{training.start} is not trained")
            if start:
                observer.check_start(start.observer)

        def check(samples: list[Stimulus]) -> None:
            for duration_ms in {sample.total_ms for sample in samples}:
                ear.check_observer(pathway, observer, template.path, duration_ms)

        sets = []
        listed: list[tuple[KeyPath, TrainingSounds]]
        listed = [((*place, "sets", at), each) for at, each in enumerate(training.sets)]
        for path, each in (listed or [(place, training)]) * observer.needs_examples:
            sounds, samples = self._set(each, path, values, procedure, check)
            filed = _thresholds_from_files(
                samples, sounds.path, pathway.periphery, ear.listener_name
            )
            check(samples)
            if each.stimulus is not None or each.conditions:  # The trials check any other sounds.
                assert ear.periphery
                with inside(*ear.periphery.path):
                    self._check_cues(sounds, pathway, observer)
            sets.append(replace(sounds, content_key=digest(sounds, filed), checked_pairs=()))
        rate_hz = self._outline.rate_hz
        return TrainingPlan(
            template.path, observer, pathway, ear.listener_name, sets, rate_hz, start
        )

    def _check_cues(self, sounds: TrainingSet, pathway: Pathway, observer: TrainedObserver) -> None:
        for target, reference in sounds.checked_pairs:
            check_training(
                Setup.of(target, reference, pathway, observer, None, self._outline.rate_hz)
            )

    def _training(self, written: Any, place: KeyPath, values: Mapping[str, Any]) -> Training:
        data = substitute(written, values)
        for filled, original in zip(written_sets(data), written_sets(written), strict=False):
            if isinstance(original.get("stimulus"), dict):
                # The set's conditions take precedence over the cell's, so this is filled in later.
                filled["stimulus"] = original["stimulus"]
        mistakes = Mistakes()
        with collecting(mistakes, *place):
            return Training.model_validate({} if data is None else data)
        raise mistakes

    def _ear(
        self, given: Any, tested: str, place: KeyPath, values: Mapping[str, Any]
    ) -> PathwayTemplate:
        builder, place = self._builder, (*place, "listener")
        name = unescaped(given) if isinstance(given, str) else tested
        if name not in builder.listeners:
            raise ParameterError(
                place, f"is no listener's name; {suggest(name, builder.listeners)}"
            )
        is_profile = isinstance(given, dict)
        profile = builder.template(Listener, place, given, values) if is_profile else None
        ear = builder.pathway(name, values, profile)
        if ear.periphery is None:
            raise ParameterError("periphery", "is required by a trained observer")
        if ear.reads_variable:
            raise ParameterError(place, "needs an ear that does not change with the variable")
        return ear

    def _set(
        self,
        section: TrainingSounds,
        place: KeyPath,
        values: Mapping[str, Any],
        procedure: Procedure,
        check: Callable[[list[Stimulus]], None],
    ) -> tuple[TrainingSet, list[Stimulus]]:
        """Build one set, and return it with a sample of its stimuli for checks.

        `check` raises an InputError if the observer cannot judge the stimuli that it is given.
        """
        data = self._outline.stimulus if section.stimulus is None else section.stimulus
        path = ("stimulus",) if section.stimulus is None else (*place, "stimulus")
        outer = self._builder.scope.reads(data, section.conditions)
        read = list(uses([data, section.conditions, [values.get(name) for name in outer]]))
        levels = self._levels(section, place, read, procedure)
        wanted = {*outer, *(key.partition(".")[0] for key in procedure.reference)}
        fixed = {k: v for k, v in values.items() if k in wanted and k not in levels}
        context = self._builder.context(longest_item(procedure))
        contrast_path = None if procedure.has_corpus else place
        sounds = TrainingSet(
            path, data, context, fixed, levels, procedure.reference, 0, contrast_path
        )
        if (variable := str(self._variable)) in levels.keys() - section.conditions.keys():
            # A track stops at a value that cannot be played or judged, so those are left out.
            more = []
            for value in staircase_values(procedure):
                with suppress(InputError):
                    alone = replace(sounds, levels=levels | {variable: [value]})
                    check(self._with_tokens(alone, section, place, procedure)[1])
                    more.append(value)
            if more:
                spread = sorted({*levels[variable], *more})
                sounds = replace(sounds, levels=levels | {variable: spread})
                if procedure.has_corpus:
                    others = len(sounds) // len(spread)
                    sounds = replace(sounds, tokens=others * min(len(spread), _STAIRCASE_PLAYS))
        return self._with_tokens(sounds, section, place, procedure)

    def _with_tokens(
        self, sounds: TrainingSet, section: TrainingSounds, place: KeyPath, procedure: Procedure
    ) -> tuple[TrainingSet, list[Stimulus]]:
        if len(sounds) > MAX_COMBINATIONS:
            raise ParameterError(
                (*place, "conditions"),
                f"has {len(sounds):,} combinations; the limit is {MAX_COMBINATIONS:,}",
            )
        fewest = 1 if procedure.has_corpus else _FEWEST_PAIRS
        tokens = section.tokens or sounds.tokens or max(len(sounds), fewest)
        written = sounds.path, sounds.data, sounds.fixed, sounds.levels, sounds.reference
        key = repr((written, tokens, *map(sounds.context.get, ("rate_hz", "folder", "item"))))
        if key not in self._sets:
            self._sets[key] = _checked(replace(sounds, tokens=tokens), procedure)
        return self._sets[key]

    def _levels(
        self, section: TrainingSounds, place: KeyPath, read: list[Use], procedure: Procedure
    ) -> dict[str, list[Any]]:
        names, levels = {use.name for use in read}, {}
        for name, given in section.conditions.items():
            with inside(*place, "conditions", name):
                if name not in names:
                    raise ParameterError((), f"is unused: the stimulus does not read ${name}")
                fields = {use.field for use in read if use.name == name and use.field}
                levels[name] = [level.value for level in read_levels(name, given, bool(fields))]
                for field in fields.difference(levels[name][0] if fields else ()):
                    raise ParameterError((), f"has no field '{field}'")
        if (variable := self._variable) in names and variable not in levels:
            known = procedure.track.known_values()
            levels[str(variable)] = [each for each in known if each != procedure.reference_value]
        return dict(sorted(levels.items()))


def _checked(sounds: TrainingSet, procedure: Procedure) -> tuple[TrainingSet, list[Stimulus]]:
    """Build the set's representative stimuli. Returns the set with its key, and a sample."""
    keys, samples = [], {}
    for index in sounds.representatives():
        target, reference, reads = sounds.combination(index)
        if procedure.has_corpus and not plays_item(target):
            raise ParameterError(sounds.path, "needs the corpus's recording in it, as {kind: item}")
        keys.append((target, reference, reads))
        for each in (target, reference):
            refers = [(p.source.sl_re, p.frequencies_hz) for p in sensation_parts(each)]
            samples[each.total_ms, digest(refers)] = each
    played = [playing(each, item) for each in samples.values() for item in procedure.extremes]
    key = digest(keys, sounds.numbers, sounds.tokens)
    pairs = tuple((target, reference) for target, reference, _ in keys)
    return replace(sounds, content_key=key, checked_pairs=pairs), played or [*samples.values()]


def _thresholds_from_files(
    samples: list[Stimulus], path: KeyPath, periphery: Periphery, listener: str
) -> list[float]:
    """Check the samples, and return this listener's thresholds that dB SL takes from files."""
    mistakes, filled = Mistakes(), []
    with collecting(mistakes, *path):
        for sample in samples:
            filled.append(with_filed_thresholds(sample, sample, periphery, listener)[0])
            check_trainable(sample)
    mistakes.raise_any()
    found = [part.source.sl_re for sample in filled for part in sensation_parts(sample)]
    return [each for each in found if isinstance(each, float)]


def check_trainable(stimulus: Stimulus) -> None:
    """Refuse a level relative to the stimulus's threshold, which a trained observer lacks."""
    for part in sensation_parts(stimulus):
        if part.source.sl_re == "stimulus":
            raise ParameterError(
                (*part.path, "sl_re"),
                "a trained observer knows only its own task, and has no threshold in quiet; "
                "use audiogram, pta or a file",
            )
