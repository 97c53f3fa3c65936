"""Dividing a corpus into recordings for training and for testing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from hearsim.base.component import Parameters
from hearsim.base.errors import ParameterError, suggest
from hearsim.base.methods import MethodsContext, listed, quoted
from hearsim.base.seeds import Seed
from hearsim.base.tables.cells import folded
from hearsim.base.units import Count
from hearsim.stimuli.corpora.corpus import Item
from hearsim.stimuli.corpora.labelled import FieldValues, found_among

_TALKER = re.compile(r"(talker|speaker|spk|spkr)s?( ?(id|name|code|no|number))?")


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort numbers by their value, so that 2 comes before 10."""

    def key(name: str) -> tuple[list[str | int], str]:
        pieces = re.split(r"(\d+)", name)
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name

    return sorted(set(names), key=key)


def field_values(items: Sequence[Item], field: str, key: str) -> list[str]:
    """Each recording's value of a field that all must have, which the parameter `key` names."""
    known = {name for item in items for name in item.fields}
    alike = [field] if field in known else [each for each in known if folded(each) == folded(field)]
    if len(alike) != 1:
        raise ParameterError(key, f"the corpus has no field '{field}'; {suggest(field, known)}")
    for item in items:
        if alike[0] not in item.fields:
            raise ParameterError(key, f"{item.name} has no {field}")
    return [item.fields[alike[0]] for item in items]


def check_spelling(values: Iterable[str], field: str, key: str) -> None:
    """Refuse two spellings of one value, such as Ann and ann, which a split could separate."""
    spellings: dict[str | int, str] = {}
    for text in dict.fromkeys(values):
        plain = unicodedata.normalize("NFKC", text).casefold().removesuffix(".0").rstrip(".")
        if (
            first := spellings.setdefault(int(plain) if plain.isdecimal() else plain, text)
        ) != text:
            raise ParameterError(
                key, f"{field} has both '{first}' and '{text}'; spell them alike, or rename one"
            )


class Split(Parameters):
    """Which recordings are held out. Each subject tests one fold and trains on all the rest."""

    by: str
    """The field whose values are never divided between training and test, such as `talker`; or
    `recording`."""
    folds: Annotated[Count, Field(ge=2)] | None = None
    """The number of folds into which those values are divided at random. Subjects beyond this
    number get a new division."""
    test: Count | None = None
    """The number of values to hold out, drawn anew for each subject, in place of folds."""
    test_on: FieldValues = ()
    """The values to hold out for every subject, in place of folds."""
    may_share: tuple[str, ...] = ()
    """`[talker]` lets a talker be heard both in training and in the test, which is otherwise
    refused. The result then says nothing about new talkers."""

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if sum(map(bool, (self.folds, self.test, self.test_on))) != 1:
            raise ParameterError((), "needs exactly one of `folds`, `test` and `test_on`")
        return self

    def groups(self, items: Sequence[Item]) -> list[str]:
        if self.by == "recording" and not any(self.by in item.fields for item in items):
            return [item.name for item in items]
        return field_values(items, self.by, "by")

    def check(self, items: Sequence[Item], label: str) -> None:
        """Refuse a split in which any fold could leak, so that this does not depend on the seed."""
        groups = self.groups(items)
        check_spelling(groups, self.by, "by")
        if self.test_on and found_among(self.test_on, groups, "test_on") == set(groups):
            raise ParameterError("test_on", f"leaves no {self.by} to train on")
        if (count := len(set(groups))) < (self.folds or (self.test or 0) + 1):
            key = "folds" if self.folds else "test"
            raise ParameterError(key, f"the corpus has only {count} values of {self.by}")
        heard: dict[str, tuple[str, str]] = {}
        for item, group in zip(items, groups, strict=True):
            name, first = heard.setdefault(item.samples_key, (item.name, group))
            if first != group:
                raise ParameterError(
                    "by",
                    f"{name} and {item.name} are the same recording, and would leak from training "
                    "into the test; remove one",
                )
        allowed = set(map(folded, (label, *self.may_share)))
        for field in {name for item in items for name in item.fields}:
            if _TALKER.fullmatch(folded(field)) and folded(field) not in allowed:
                self._check_talkers(items, groups, field)

    def _check_talkers(self, items: Sequence[Item], groups: Sequence[str], field: str) -> None:
        homes: dict[str, str] = {}
        check_spelling((item.fields.get(field, "") for item in items), field, "by")
        for item, group in zip(items, groups, strict=True):
            if (talker := item.fields.get(field)) and homes.setdefault(talker, group) != group:
                raise ParameterError(
                    "by",
                    f"a split by {self.by} would leak the {field} {talker} from training into the "
                    f"test; split by {field}, or say `may_share: [{field}]`",
                )

    def held_out(
        self, groups: Sequence[str], labels: Sequence[str], fold: int, seed: Seed
    ) -> frozenset[str]:
        """Return the groups that this fold tests. Groups of one class each are stratified by
        class."""
        if self.test_on:
            return frozenset(found_among(self.test_on, groups, "test_on"))
        deal, place = divmod(fold, self.folds) if self.folds else (fold, 0)
        label_of = dict(zip(groups, labels, strict=True))
        pure = all(label_of[group] == label for group, label in zip(groups, labels, strict=True))
        strata = {group: label if pure else "" for group, label in label_of.items()}
        if self.folds:
            order = sorted(strata, key=lambda g: (strata[g], seed.child(deal, g).integer()))
            return frozenset(order[place :: self.folds])
        return frozenset(interleaved(strata, seed.child(deal))[: self.test])

    def methods_text(self, context: MethodsContext) -> str:
        """Return the phrase that follows "The test set was" in a report's Methods."""
        by = "recordings" if self.by == "recording" else f"values of {quoted(self.by)}"
        if self.folds:
            return f"one of {self.folds} folds into which the {by} were dealt at random"
        if self.test:
            return f"a random choice of {self.test} of the {by}"
        return (
            f"the recordings whose {quoted(self.by)} was {listed(map(quoted, self.test_on), 'or')}"
        )


def interleaved(classes: dict[str, str], seed: Seed) -> list[str]:
    """The keys in a random order in which every stretch has about its share of each class."""
    members: dict[str, list[str]] = {}
    for name in sorted(classes, key=lambda name: seed.child(name).integer()):
        members.setdefault(classes[name], []).append(name)
    places = {
        name: (rank + seed.child("place", name).uniform()) / len(own)
        for own in members.values()
        for rank, name in enumerate(own)
    }
    return sorted(places, key=places.__getitem__)
