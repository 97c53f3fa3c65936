"""The section `training` of an observer, as the protocol gives it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from hearsim.base.component import Parameters
from hearsim.base.errors import ParameterError
from hearsim.base.units import Count
from hearsim.protocol.cells.names import blanked
from hearsim.protocol.reading.outline import Section

MAX_TOKENS = 10_000_000


class TrainingSounds(Parameters):
    """Sounds to train on."""

    stimulus: Section | None = None
    """By default the protocol's."""
    conditions: Section = {}
    """Names with their values, all crossed and mixed in one training. Unless it is listed
    here, the variable takes the track's values, or up to nine over a staircase's range. Any other
    condition keeps the value of the cell that is tested, so an observer is trained for each."""
    tokens: Annotated[Count, Field(le=MAX_TOKENS)] | None = None
    """In a detection task, the number of pairs of target and reference: by default one for each
    combination, and at least 200. In classification, how often each recording is played: by
    default once for each combination, with a staircase's values counted as three. No combination
    comes again before all have been used."""


class Training(TrainingSounds):
    """What a trained observer learns from. It is written under the observer's key `training`."""

    listener: str | Section | None = None
    """Whose ear: a listener's name, or a profile. By default the listener who is tested."""
    start: str | None = Field(default=None, alias="from")
    """The name of another observer, from whose weights this one trains on."""
    sets: Annotated[tuple[TrainingSounds, ...], Field(max_length=100)] = ()
    """Several kinds of sound, each with its own `stimulus`, `conditions` and `tokens`."""

    @model_validator(mode="after")
    def _check_sets(self) -> Self:
        for key in (
            self.model_fields_set.intersection(TrainingSounds.model_fields) if self.sets else ()
        ):
            raise ParameterError(key, "belongs inside each of the `sets`")
        return self


def written_sets(training: Any) -> Iterator[dict[str, Any]]:
    """The mappings that may hold a stimulus, in a `training` that is not validated yet."""
    if isinstance(training, dict):
        sets = training.get("sets")
        for each in (training, *(sets if isinstance(sets, list) else ())):
            if isinstance(each, dict):
                yield each


def without_training_names(observer: Mapping[str, Any], variable: str | None) -> Section:
    """A copy of an observer's data with None for each `$name` that its training defines."""
    copy: Section = blanked(dict(observer), ())
    for each in written_sets(copy.get("training")):
        conditions = each.get("conditions")
        if "stimulus" in each:
            names = {variable, *(conditions if isinstance(conditions, dict) else ())}
            each["stimulus"] = blanked(each["stimulus"], names)
    return copy
