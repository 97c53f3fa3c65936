"""Finds the role of each column in a file of human data, and selects the rows to use."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from hearsim.analysis.human.columns import (
    RESERVED,
    ROLES,
    SCORES,
    SPREAD,
    column_name,
    is_bookkeeping,
    is_personal,
    is_threshold,
)
from hearsim.analysis.human.formats import recognise
from hearsim.analysis.human.options import FileOptions
from hearsim.analysis.human.psychopy import experimenter_columns, trial_rows
from hearsim.analysis.human.wide import lengthened
from hearsim.base.component import split_unit
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import InputFile
from hearsim.base.tables.cells import ID_COLUMNS, Table, folded, is_number, label_key, normalised
from hearsim.base.tables.reading import headed

_ANOTHER_SCALE = re.compile(r"\b(log|log2|log10|ln)\b|\bdb re\b")


class TableLayout:
    """The table of a person's file, with only the rows that count and with `values` applied.

    `roles` has the heading of each thing that hearsim knows; `value` is the variable.
    """

    def __init__(self, file: InputFile, given: FileOptions, likely_variable: str | None) -> None:
        self.file, self.given = file, given
        self.left_out: list[str] = []
        named = [*given.columns.values(), given.variable or "", likely_variable or ""]
        known = headed(*filter(None, named), *ID_COLUMNS[:5], "correct", "response", "p correct")
        self.found = recognise(
            file, lambda text: known(text) or is_threshold(text), given.sheet, given.loop
        )
        self.table = self.found.table
        self.table.refuse_summary_row()
        self.mapped = {name: self._heading(heading) for name, heading in given.columns.items()}
        self.ignored = set(map(self._heading, given.ignore))
        self.unused = set(self.found.ignored)
        self.variable = given.variable
        if given.variable is None and likely_variable:
            present = likely_variable in self.mapped or self._find(likely_variable)
            self.variable = likely_variable if present else None
        self._lengthen()
        self.roles = self._roles()
        self._choose_rows()
        if given.values or given.missing:
            self._translate()

    def _lengthen(self) -> None:
        """Convert a wide sheet, with a column for each condition, to one column of results."""
        usual = {heading: role for role, heading in self._usual() if heading not in self.ignored}
        named = {"value" if name == self.variable else name for name in self.mapped}
        taken = {*usual, *self.mapped.values(), *self.ignored, *self.unused}
        free = [c for c in self.table.columns if c not in taken and not is_personal(c)]
        free = [c for c in free if not is_bookkeeping(c, ())]
        has_results = {*usual.values(), *named} & {"value", "threshold", *SCORES}
        may_be_wide = not has_results and sum(map(is_threshold, free)) != 1
        if may_be_wide and (long := lengthened(self.table, free, self.given.across)):
            self._refuse_notes()
            self.table = long
        elif self.given.across:
            raise ParameterError("across", f"{self.table.source} has one column of results")

    def _refuse_notes(self) -> None:
        filled = self.table.cells != ""
        lone = filled.iloc[:, 0] & (filled.sum(axis=1) == 1)
        if lone.any() and len(filled.columns) > 2:
            cause = "is alone in its row; if it is a note, take the row out"
            raise self.table.fault(filled.index[lone.to_numpy()][0], filled.columns[0], cause)

    def _find(self, name: str) -> str | None:
        """Return the heading that matches a name, with or without a unit after it."""
        alike = [c for c in self.table.columns if column_name(c) == column_name(name)] or [
            c for c in self.table.columns if split_unit(column_name(c))[0] == column_name(name)
        ]
        alike = alike or [c for c in self.table.columns if c.startswith(f"{name}[")]
        return alike[0] if len(alike) == 1 else self.table.find(name)

    def _heading(self, name: str) -> str:
        return self._find(name) or self.table.column(name)

    def _roles(self) -> dict[str, str]:
        roles = {name: heading for name, heading in self.mapped.items() if name in ROLES}
        if self.variable and (heading := self.mapped.get(self.variable)):
            roles["value"] = heading
        for role, heading in self._usual():
            free = heading not in {*self.mapped.values(), *roles.values(), *self.ignored}
            if free and role not in roles and any(self.table.texts(heading)):
                roles[role] = heading
        if self._scores_single_trials(roles):
            roles["correct"] = roles.pop("p_correct")
        taken = {*self.ignored, *self.mapped.values(), *self.unused, *roles.values()}
        thresholds = [c for c in self.table.columns if is_threshold(c) and c not in taken]
        # Beside trials, such a column is a running estimate.
        if "threshold" in roles or ("value" in roles and SCORES & set(roles)):
            self.ignored.update(thresholds)
        elif len(thresholds) > 1:
            raise self.mistake(f"has {' and '.join(thresholds)}; say which is the `threshold`")
        elif thresholds:
            roles["threshold"] = thresholds[0]
        return roles

    def _scores_single_trials(self, roles: dict[str, str]) -> bool:
        """Whether the column "accuracy" holds each trial's 1 or 0, as many programs write it."""
        heading, others = roles.get("p_correct"), {"correct", "trials", "sd", "listeners"}
        if heading is None or "p_correct" in self.mapped or others & set(roles):
            return False
        return folded(heading) == "accuracy" and set(self.table.texts(heading)) <= {"0", "1", ""}

    def _usual(self) -> Iterator[tuple[str, str]]:
        """Roles with the headings that may have them, the likeliest first."""
        yield from ((role, self._heading(heading)) for role, heading in self.found.roles.items())
        if self.variable and (heading := self._find(self.variable)):
            yield "value", heading
        for role, names in ROLES.items():
            for name, heading in product(map(column_name, names), self.table.columns):
                stem = column_name(heading)
                # `sd_ms` is an SD, but `target_hz` is a condition.
                stem = split_unit(stem)[0] if role in SPREAD else stem
                if stem == name and (role == "listener" or heading not in self.unused):
                    yield role, heading

    def mistake(self, cause: str) -> ParameterError:
        return ParameterError("columns", f"{self.table.source} {cause}")

    def _keep(self, table: Table, reason: str) -> None:
        if table.cells.empty:
            raise InputError(f"{table.source} has only rows {reason}")
        if count := self.table.cells.index.nunique() - table.cells.index.nunique():
            self.left_out.append(f"{count:,} of the rows of {self.file.path.name}, {reason}")
        self.table = table

    def _choose_rows(self) -> None:
        for heading, wanted in self.given.where.items():
            texts = self.table.texts(self._heading(heading))
            kept = self.table.only(label_key(text) == label_key(wanted) for text in texts)
            self._keep(kept, f"which do not meet `where` {heading}={wanted}")
        if self.found.is_psychopy:
            roles = self.roles
            answers = [roles[role] for role in ("response", "correct") if role in roles]
            trials = trial_rows(self.table, answers, self.given.loop)
            self._keep(trials, "which are no finished trials of the loop with the answers")
            self.unused -= {
                *experimenter_columns(trials, roles, {*self.mapped.values(), *self.ignored})
            }

    def _translate(self) -> None:
        """Applies `values` and `missing`."""
        table, roles, cells = self.table, self.roles, self.table.cells.copy()
        values = {normalised(text): normalised(new) for text, new in self.given.values.items()}
        missing = {_as_code(text) for text in self.given.missing}
        answers = {roles.get("target"), roles.get("response")}
        is_trial = (
            "threshold" not in roles
            and "trials" not in roles
            and {"correct", "response"} & {*roles}
        )
        needed = {*answers, roles.get("correct"), roles.get("value")} if is_trial else set()
        places, kept = defaultdict(set), [True] * len(cells)
        used = {*roles.values(), *self.other_columns().values()}
        for heading in used - {roles.get("listener"), roles.get("track")}:
            texts, replacements = table.texts(heading), {}
            for text in set(texts):
                # For no key press, PsychoPy writes None and Pavlovia nothing.
                no_key = not text and self.found.is_psychopy and heading == roles.get("response")
                spellings = [text, *["None"] * no_key]
                keys = (key for each in spellings for key in (f"{heading}:{each}", each))
                if (key := next((key for key in keys if key in values), None)) is not None:
                    replacements[text] = values[key]
                    places[key].add("the answers" if heading in answers else heading)
                elif missing.intersection(map(_as_code, spellings)):
                    replacements[text] = "NA"
                    if heading in needed:
                        kept = [was and each != text for was, each in zip(kept, texts, strict=True)]
            cells[heading] = [replacements.get(text, text) for text in texts]
        for text, headings in places.items():
            if is_number(text) and len(headings) > 1 and values[text] != text:
                raise ParameterError(
                    "values",
                    f"{table.source} has {text} in {' and '.join(sorted(headings))}; say where it "
                    f"is meant, as HEADING:{text}",
                )
        self._keep(table.with_cells(cells).only(kept), "whose trial has a `missing` cell")

    def other_columns(self) -> dict[str, str]:
        """The headings of conditions and of the listeners' traits, by the names that they get."""
        found = {n: h for n, h in self.mapped.items() if n not in ROLES and n != self.variable}
        taken = {*self.mapped.values(), *self.roles.values(), *self.ignored, *self.unused}
        for heading in self.table.columns:
            if heading in taken or is_bookkeeping(heading, texts := self.table.texts(heading)):
                continue
            if any(texts):
                if not (name := column_name(heading)) or name in found:
                    raise ParameterError("columns", f"give the column '{heading}' its own name")
                found[name] = heading
        names = [name.lower() for name in (*found, self.variable or "")]
        for name, heading in found.items():
            if name.lower() in RESERVED or names.count(name.lower()) > 1:
                raise ParameterError(
                    "columns",
                    f"{self.table.source}: '{heading}' cannot be a condition called {name}; "
                    "give it another name, or `ignore` it",
                )
            self.check_unit(name, heading)
        return found

    def check_unit(self, name: str, heading: str) -> None:
        stated, claimed = split_unit(column_name(heading))[1], split_unit(name)[1]
        if stated and stated != claimed and not (stated == "db" and claimed.startswith("db")):
            raise InputError(
                f"{self.table.source}: the column '{heading}' is in {stated}, which {name} is not"
            )
        is_unclear = _ANOTHER_SCALE.search(folded(heading)) or (
            not stated and re.search(r"[)\]%]$", heading)
        )
        named = heading in self.mapped.values() or column_name(heading) == name
        if claimed and is_unclear and not named:
            raise self.mistake(
                f"has the column '{heading}', which may not be in {claimed} as {name} is; convert "
                "it or, if it is, name it in `columns`"
            )


def _as_code(text: str) -> str:
    """Normalise a missing-value code, so that -99.0 matches -99."""
    return re.sub(r"(?<=\d)[.,]0+$", "", label_key(text).replace("\u2212", "-"))
