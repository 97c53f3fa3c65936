"""Telling unaided air conduction from the other tests that an audiogram's file may hold."""

import re
from collections.abc import Iterable

from hearsim.base.errors import InputError
from hearsim.base.tables.cells import ID_COLUMNS, Table, folded
from hearsim.periphery.audiograms.headings import (
    AIR,
    BESIDE,
    LEVEL,
    NOT_AIR,
    OTHER_TESTS,
    Heading,
    words_of,
)

_TEST_COLUMNS = {"type", "conduction", "transducer", "test", "mode", "measure", "condition"}
_TEST_COLUMNS |= {"pathway", "route", "method", "leitung"}
_EARPHONES = {"headphone", "headphones", "phone", "phones", "earphone", "earphones", "insert"}
_YES, _NO = {"1", "1.0", "yes", "y", "true", "on", "x"}, {"0", "0.0", "no", "n", "false", "off", ""}
_TOO_COMMON = {"co", "ha", "kl", "vo", "aid", "aids", "implant"}
"""In a title these may be initials, or part of a clinic's name."""
_DENIED = re.compile(r"\w+ (no|off|false|none|not)\b|\b(no|not|without) \w+")


def air_rows(table: Table) -> tuple[Table, set[int], list[str]]:
    """Return the rows of unaided air conduction, the masked ones among them, and the columns that
    label the tests."""
    whole, masked, used = table, set[int](), []
    for column in table.columns:
        if whole.columns.count(column) == 1 and (labels := _labels(whole, column)) is not None:
            used.append(column)
            words = [labels[text] for text in table.texts(column)]
            rows = zip(table.cells.index, words, strict=True)
            masked |= {row for row, own in rows if "masked" in own}
            table = table.only(map(NOT_AIR.isdisjoint, words))
            if table.cells.empty:
                raise InputError(f"{table.source} has no unaided air conduction, by '{column}'")
    _refuse_other_title(whole, [*whole.columns, *(t for c in used for t in {*whole.texts(c)})])
    return table, masked, used


def is_flag(texts: Iterable[str]) -> bool:
    """Whether a column only says yes or no."""
    return {text.lower() for text in texts} <= _YES | _NO


def _labels(table: Table, column: str) -> dict[str, set[str]] | None:
    """The words that each cell stands for, if the column says what each row's test was."""
    heading, texts = Heading.of(column), set(table.texts(column))
    if folded(column) in ID_COLUMNS or heading.number or not any(texts):
        return None
    named = heading.words - {"conduction", "hearing"}
    if named and is_flag(texts) and not heading.ear:
        if named <= AIR:
            return {text: {"air" if text.lower() in _YES else "bone"} for text in texts}
        if named <= {"bone", "bc", "aided", "aid", "aids", "masked"}:
            return {text: named if text.lower() in _YES else set() for text in texts}
    is_conduction = heading.words == {"conduction"} or {"ac", "bc"} <= heading.words
    if heading.words & _TEST_COLUMNS or is_conduction:
        names_air = any(AIR.intersection(words_of(text)) for text in texts)
        if is_conduction or names_air or {text.lower() for text in texts} == {"a", "b"}:
            table.parsed(column, _conduction)
            return {text: _conduction(text) for text in texts}
        return {text: set(words_of(text)) for text in texts}
    labels = {}
    for text in texts:  # Under any other heading, every cell must be such a label.
        labels[text] = Heading.of(text).words
        if not labels[text] <= NOT_AIR | BESIDE | LEVEL | _EARPHONES or text[:1].isdigit():
            return None
    return labels if any(labels.values()) else None


def _conduction(text: str) -> set[str]:
    words = set(words_of({"a": "air", "b": "bone"}.get(text.lower(), text)))
    if not words & (AIR | NOT_AIR | _EARPHONES):
        raise ValueError(f"expected air or bone conduction, not '{text}'")
    return words


def _refuse_other_title(table: Table, labels: list[str]) -> None:
    """Refuse unlabelled thresholds if the title or the sheet's name states another test."""
    texts = (" ".join(words_of(line)) for line in (table.sheet, *table.title.split("\n")))
    lines = [{*_DENIED.sub("", re.sub(r"^conduction b$", "bone", text)).split()} for text in texts]
    labelled = {word for label in labels for word in words_of(label)}
    opposites = {"bone conduction": AIR, "aided hearing": {"unaided"}, "loudness": {"htl"}}
    for test, words in OTHER_TESTS.items():
        for line in lines:
            stated = line & words - _TOO_COMMON
            # A list of the equipment may name a bone vibrator that this test did not use.
            context = set().union(*lines) if line & {"vibrator", "oscillator"} else line
            if stated and not labelled & words and not (context | labelled) & opposites[test]:
                raise InputError(
                    f"{table.source} holds {test}, as '{min(stated)}' in its title or sheet name "
                    "says; an audiogram needs unaided air conduction"
                )
