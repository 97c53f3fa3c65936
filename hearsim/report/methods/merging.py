"""Merges the descriptions that a component gives in different cells into one text.

Sentences that differ only in their numbers become one, as in "40 or 60 dB SPL". A sentence that
holds for some cells only says for which, as in "Where “masker” was “babble”, the noise was ...".
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from hearsim.base.methods import (
    MOST_LISTED,
    listed,
    number,
    quantity,
    quoted,
    sentences,
    setting_text,
)

Labels = Mapping[str, Any]
"""A cell's listener and conditions, and the value of the variable."""
_Values = tuple[str, ...]
_Uses = dict[_Values, list[Labels]]
"""The cells in which a sentence has each set of numbers."""
_Key = tuple[str, _Values, int]
"""A sentence's topic, its text without the numbers, and how often it has occurred before."""

_MOST_APART = 6
_UNNAMED = "In some cases"
_SHORT_CHARACTERS = 90
_GOES_ON = ("It ", "Its ")
_NAME = r"“[^”]*”"
_NUMBER = r"(?<![\w.-])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e-\d+)?(?!\w)"


class _Clause(NamedTuple):
    """A merged sentence. `condition` and `cells` are empty if it holds everywhere."""

    condition: str
    text: str
    cells: set[tuple[Any, ...]]


def merged(variants: Iterable[tuple[Labels, str]], symbols: Mapping[str, str] = {}) -> str:
    """`symbols` gives letters for columns. A number that follows such a column is its letter."""
    cells_by_text: dict[str, list[Labels]] = {}
    for labels, text in variants:
        cells_by_text.setdefault(text, []).append(labels)
    order: list[_Key] = []
    uses: dict[_Key, _Uses] = {}
    for text, cells in cells_by_text.items():
        parsed = list(_parsed(text))
        keys = [key for key, _ in parsed]
        for index, (key, values) in enumerate(parsed):
            if key not in uses:
                later = (order.index(each) for each in keys[index + 1 :] if each in uses)
                order.insert(_place(order, keys[: index + 1], next(later, len(order))), key)
            uses.setdefault(key, {}).setdefault(values, []).extend(cells)
    everywhere = [labels for cells in cells_by_text.values() for labels in cells]
    clauses: list[_Clause] = []
    for key in order:
        for part in _kept_apart(uses[key], symbols):
            cells = [labels for group in part.values() for labels in group]
            condition = _condition(cells, everywhere, symbols)
            where = {tuple(labels.items()) for labels in cells} if condition else set()
            _add(clauses, _Clause(condition, _filled(key[1], part, symbols), where))
    return _joined(clauses)


def _add(clauses: list[_Clause], new: _Clause) -> None:
    """Insert a clause after an earlier one with the same condition, if those between concern other
    cells."""
    for at in reversed(range(len(clauses))):
        if clauses[at].condition == new.condition:
            clauses.insert(at + 1, new)
            return
        if not (new.cells and clauses[at].cells) or new.cells & clauses[at].cells:
            break
    clauses.append(new)


def _joined(clauses: Iterable[_Clause]) -> str:
    """Clauses under one condition share a sentence, and so do two short ones that start alike."""
    texts, previous = [""], ""
    for condition, clause, _ in clauses:
        lowered, last = clause[0].lower() + clause[1:], texts[-1]
        is_pair = all(map(_is_short_remark, (last, clause)))
        if condition == previous and condition not in ("", _UNNAMED):
            texts[-1] = f"{last}; {lowered}"
        elif condition:
            texts.append(f"{condition}, {lowered}")
        elif is_pair:
            texts[-1] = f"{last}, and {lowered}"
        else:
            texts.append(clause)
        previous = condition
    return sentences(*texts)


def _is_short_remark(text: str) -> bool:
    return text.startswith(_GOES_ON) and len(text) < _SHORT_CHARACTERS and ", and " not in text


def _parsed(text: str) -> Iterator[tuple[_Key, _Values]]:
    topic, seen = "", Counter[tuple[str, _Values]]()
    stops = [m.start() for m in re.finditer(rf"{_NAME}|(\. )(?=[A-Z])", text) if m[1]]
    for start, stop in zip([-2, *stops], [*stops, len(text)], strict=True):
        sentence = text[start + 2 : stop]
        numbers = [m for m in re.finditer(rf"{_NAME}|({_NUMBER})", sentence) if m[1]]
        edges = [0, *(edge for each in numbers for edge in each.span()), len(sentence)]
        words = tuple(sentence[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        if not sentence.startswith(_GOES_ON):
            topic = " ".join(words[0].split()[:3])
        seen[topic, words] += 1
        yield (topic, words, seen[topic, words]), tuple(each[1] for each in numbers)


def _place(order: Sequence[_Key], so_far: Sequence[_Key], latest: int) -> int:
    """Return the position for the last of `so_far`: after its predecessor, with others on its
    topic."""
    earliest = order.index(so_far[-2]) + 1 if so_far[1:] else 0
    alike = [at for at in range(earliest, latest) if order[at][0] == so_far[-1][0]]
    if alike:
        return alike[-1] + 1
    goes_on = so_far[1:] and so_far[-2][0] == so_far[-1][0]
    return earliest if goes_on else max(earliest, latest)


def _symbol(uses: _Uses, slot: int, symbols: Mapping[str, str]) -> str | None:
    """Return the text for a number that changes with a column that has a letter."""
    pairs = [(values[slot], labels) for values, cells in uses.items() for labels in cells]
    if len({value for value, _ in pairs}) == 1:
        return None
    for column, letter in symbols.items():
        for factor, text in ((1, letter), (100, f"100{letter}")):
            if all(column in at and value == number(factor * at[column]) for value, at in pairs):
                return text
    for column, letter in symbols.items():
        seen: dict[_Values, str] = {}
        for value, labels in pairs:
            others = tuple(str(each) for name, each in labels.items() if name != column)
            if seen.setdefault(others, value) != value:
                return f"a function of {letter} in"
    return None


def _kept_apart(uses: _Uses, symbols: Mapping[str, str]) -> list[_Uses]:
    """Split a sentence's uses if merging would hide which numbers belong together, or to which
    listener."""
    slots = [at for at in range(len(next(iter(uses)))) if not _symbol(uses, at, symbols)]
    parts: dict[_Values, _Uses] = {}
    for values, cells in uses.items():
        parts.setdefault(tuple(values[at] for at in slots), {})[values] = cells
    if not 1 < len(parts) <= _MOST_APART:
        return [uses]
    is_crossed = math.prod(len(set(each)) for each in set(zip(*parts, strict=True))) == len(parts)
    listeners = [
        {at.get("listener") for group in p.values() for at in group} for p in parts.values()
    ]
    by_listener = sum(map(len, listeners)) == len(set().union(*listeners))
    return [uses] if is_crossed and not by_listener else list(parts.values())


def _filled(words: _Values, uses: _Uses, symbols: Mapping[str, str]) -> str:
    text = words[0]
    for slot, after in enumerate(words[1:]):
        values = sorted({each[slot] for each in uses}, key=lambda v: float(v.replace(",", "")))
        few = len(values) <= MOST_LISTED
        either = listed(values, "or") if few else f"between {values[0]} and {values[-1]}"
        text += (_symbol(uses, slot, symbols) or either) + after
    return text


def _condition(
    cells: Sequence[Labels], everywhere: Sequence[Labels], symbols: Mapping[str, str]
) -> str:
    """Describe a sentence's cells by as few columns as possible. The text is empty for all
    cells."""
    if len(cells) == len(everywhere):
        return ""
    columns = list(dict.fromkeys(name for at in everywhere for name in at))
    columns = sorted((name for name in columns if name not in symbols), key="listener".__eq__)
    taken = {name: dict.fromkeys(at.get(name) for at in cells) for name in columns}
    usable = [name for name in columns if None not in taken[name]]
    usable = [name for name in usable if len(taken[name]) <= MOST_LISTED]
    for names in (each for size in (1, 2, 3) for each in combinations(usable, size)):
        if sum(all(at.get(name) in taken[name] for name in names) for at in everywhere) == len(
            cells
        ):
            return "Where " + " and ".join(
                f"{'the listener' if name == 'listener' else quoted(name)} was "
                + listed(map(setting_text, taken[name]), "or")
                + f" {quantity(name)[1]}".rstrip() * _ends_in_number(taken[name])
                for name in names
            )
    return _UNNAMED


def _ends_in_number(values: Iterable[Any]) -> bool:
    *_, last = values
    return isinstance(last, float) and math.isfinite(last)
