"""The top level of a protocol. Its sections stay plain data until their `$names` have values."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hearsim.base.component import Parameters
from hearsim.base.errors import Mistakes, ParameterError
from hearsim.base.seeds import Seed
from hearsim.base.units import Count, Index, Positive
from hearsim.stimuli.stimulus import DEFAULT_RATE_HZ

Variation = Literal["fibres", "noise", "weights", "fold"]


def _named(entries: Any) -> Any:
    """Names are text even where YAML reads a number, and `normal:` alone means `normal: {}`."""
    if not isinstance(entries, dict):
        return {} if entries is None else entries
    return {str(name): {} if entry is None else entry for name, entry in entries.items()}


Section = dict[str, Any]
Named = Annotated[dict[str, Section], BeforeValidator(_named)]


class Subjects(Parameters):
    """Virtual people. A number alone is their `count`."""

    count: Count = 1
    """How many."""
    vary: tuple[Variation, ...] = ("fibres", "noise", "weights", "fold")
    """What differs between them: the nerve's `fibres`; the `noise` of sounds, target positions,
    spikes and answers; a trained observer's initial `weights`; a corpus's `fold`."""

    @model_validator(mode="before")
    @classmethod
    def _read_count(cls, data: Any) -> Any:
        return data if isinstance(data, dict | cls) else {"count": data}

    def variant(self, what: Variation, subject: int) -> int:
        """The subject whose draw of `what` is used: this one if it varies, or else subject 0."""
        return subject if what in self.vary else 0


class Outline(Parameters):
    """A virtual hearing experiment."""

    extends: str | list[str] | None = None
    """A protocol to start from, or a list of them, in which later files win. They may be partial.
    The paths in each file are relative to that file."""
    name: str
    """Names the experiment's schema in the database: `gap-detection` gives `gap_detection`."""
    description: str = ""
    """Free text, kept with the results."""
    seed: Annotated[Index, Field(lt=2**63)] = 1
    """The root of every random stream."""
    subjects: Subjects = Field(default_factory=Subjects)
    """A number of virtual people, or `{count, vary}`."""
    rate_hz: Annotated[Positive, Field(ge=1000, le=500_000)] = DEFAULT_RATE_HZ
    """The sample rate at which sounds are made. An ear that runs at another resamples them."""
    conditions: Annotated[Section, BeforeValidator(_named)] = {}
    """Names with their values: a list, a range, or labels for values. All are crossed."""
    exclude: tuple[Section, ...] = ()
    """Cells to leave out: each item gives columns, with the value or values to match."""
    stimulus: Section | str | None = None
    """The sound of one interval."""
    periphery: Section | str | None = None
    """The ear of every listener who has none of their own."""
    central: list[Section | str] | Section | str | None = None
    """Stages between the ear and the observers, in order, for every listener who has none of their
    own."""
    listeners: Annotated[Named, Field(min_length=1)] = {"normal": {}}
    """Hearing profiles by name."""
    observers: Named = {}
    """Observers by name."""
    procedure: Section = {}
    """The task, and how the variable's values are chosen. Only a protocol of `measures` alone can
    do without it, and without observers."""
    thresholds: Named = {}
    """Threshold rules by name."""
    measures: Named = {}
    """What to measure on the ear alone, by name; each becomes a view."""
    analyses: Named = {}
    """Statistics by name; each becomes a view."""
    fit: Section | None = None
    """The parameters that `hearsim fit` searches for, and the people whose results they are to
    give. `hearsim run` uses the values that the other sections have."""
    presets: Named = {}
    """Named sets of overrides, by dotted key."""

    def subject_seeds(self, subject: int) -> tuple[int, Seed, Seed]:
        """The seeds of a subject's fibres, noise and initial weights."""
        root, variant = Seed.of(self.seed), self.subjects.variant
        # Dropping one bit makes the number fit the database's signed BIGINT.
        fibres = root.child("fibres", variant("fibres", subject)).integer() >> 1
        weights = root.child("weights", variant("weights", subject))
        return fibres, root.child(variant("noise", subject)), weights

    @model_validator(mode="after")
    def _check_complete(self) -> "Outline":
        if self.procedure or self.observers or self.thresholds or not self.measures:
            needed = ("stimulus", "observers", "procedure")
            missing = [
                ParameterError(key, "is required") for key in needed if not getattr(self, key)
            ]
            Mistakes(missing).raise_any()
        elif self.central:
            raise ParameterError("central", "needs observers, since measures read the ear itself")
        return self

    @field_validator("extends")
    @classmethod
    def _refuse_late_extends(cls, _: Any) -> None:
        """`read_protocol` removes the key, so it can only have come from an override."""
        raise ValueError("cannot be set by a preset or --set, since the files are merged first")

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not sql_name(name) or len(name) > 100:
            raise ValueError("needs a letter or a digit, and at most 100 characters")
        return name


def sql_name(name: str) -> str:
    """The name as an SQL identifier. It has no `__`, since that separates a preset's name."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))
