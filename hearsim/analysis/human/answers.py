"""Reads the targets and answers of human trials, and checks them against the task."""

import re
from typing import Any

import numpy as np

from hearsim.analysis.human.trials import HumanTask
from hearsim.base.errors import ParameterError
from hearsim.base.tables.cells import Table, is_missing, is_number

_YES = {"1", "true", "yes", "y", "correct", "right"}
_NO = {"0", "false", "no", "n", "incorrect", "wrong"}
_WRONG = "wrong"
"""A response that always counts as an error. Users can map a timeout to it with `values`."""
_FEW_TARGETS = 4
_REMEDY = (
    f"say what it means with `values`, which may be '{_WRONG}', or leave such trials out with "
    "`missing`"
)


def scored(table: Table, roles: dict[str, str], task: HumanTask) -> dict[str, Any]:
    """The columns `target`, `response` and `correct`."""
    import pandas as pd

    yes_no, has_score = task.task == "yes_no", "correct" in roles
    answers: dict[str, Any] = {
        role: np.array(table.parsed(roles[role], _yes if yes_no else _answer), dtype=object)
        for role in ("target", "response")
        if role in roles
    }
    if yes_no and "target" not in answers:
        raise ParameterError("columns", "yes_no needs a `target`: whether there was a signal")
    if "target" in roles and not yes_no:
        table.refuse_two_spellings(roles["target"])
        _check_targets(table, roles, task, set(answers["target"]))
    if has_score:
        correct = np.array(table.parsed(roles["correct"], _yes), dtype=bool)
    else:
        if not yes_no:
            _check_responses(table, roles, task, answers["target"], set(answers["response"]))
        correct = answers["target"] == answers["response"]
    if yes_no:
        implied = np.where(correct, answers["target"], 1 - answers["target"])
        if (differs := implied != answers.get("response", implied)).any():
            cause = f"contradicts '{roles['target']}' and '{roles['response']}'; `ignore` it if "
            cause += "they are right"
            raise table.fault(table.cells.index[differs.argmax()], roles["correct"], cause)
        answers["response"] = implied
    if not has_score:
        _refuse_far_below_chance(table, roles, task, correct)
    absent, kind = [None] * len(correct), "Int32" if yes_no else "string"
    columns = {role: pd.array(answers.get(role, absent), kind) for role in ("target", "response")}
    return columns | {"correct": correct}


def _answer(text: str) -> str | None:
    return re.sub(r"[.,]0+$", "", text).casefold() or None


def _yes(text: str) -> int:
    if (word := _answer(text)) not in _YES | _NO:
        found = f"not '{text}'" if text else "and the cell is empty"
        raise ValueError(
            f"expected 1 or 0, yes or no, {found}; say what it means with `values`, or leave such "
            "trials out with `missing`"
        )
    return int(word in _YES)


def _check_targets(table: Table, roles: dict[str, str], task: HumanTask, targets: set[Any]) -> None:
    def check(text: str) -> None:
        if not text or (is_missing(text) and any(map(is_number, filter(None, targets)))):
            raise ValueError("the target is missing; fill it in, or use `missing`")

    if "correct" not in roles:
        table.parsed(roles["target"], check)
    # In a rhyme test, each trial has other words to choose from, and only a score can say so.
    named = sorted(filter(None, targets))
    is_open = "correct" in roles and not all(map(is_number, named))
    if task.chance and len(named) > round(1 / task.chance) and not is_open:
        raise ParameterError(
            "task",
            f"{table.source} has the targets {', '.join(named[:12])} in '{roles['target']}', which "
            f"are more answers than {task.task} can have; correct the task, or use `values`",
        )


def _check_responses(
    table: Table, roles: dict[str, str], task: HumanTask, targets: Any, responses: set[Any]
) -> None:
    """Refuse answers that are never a target, since they would all be scored as wrong."""
    possible = set(targets)
    if not possible & responses:
        raise ParameterError(
            "values", f"{table.source}: no response is any target; say which mean the same"
        )
    strays, numeric = responses - possible - {_WRONG, None}, all(map(is_number, possible))
    if task.chance:
        is_closed = len(possible | strays) > round(1 / task.chance)
    else:
        is_closed = len(possible) <= min(_FEW_TARGETS, len(targets) / 5)

    def check(text: str) -> None:
        if (answer := _answer(text)) is None or (answer in strays and is_missing(text)):
            raise ValueError(f"the answer is missing, as '{text}'; {_REMEDY}")
        if answer in strays and (is_closed or (numeric and not answer.isdecimal())):
            listed = ", ".join(sorted(possible)[:12])
            raise ValueError(
                f"'{text}' is no answer that the task can have (its targets are {listed}); "
                + _REMEDY
            )

    table.parsed(roles["response"], check)


def _refuse_far_below_chance(
    table: Table, roles: dict[str, str], task: HumanTask, correct: Any
) -> None:
    """Refuse accuracy four standard errors below chance, which points to wrongly coded answers."""
    import pandas as pd

    people = table.texts(roles["listener"]) if "listener" in roles else [""] * len(correct)
    if chance := task.chance:
        scores = pd.Series(correct).groupby(np.array(people)).agg(["mean", "size"])
        limits = chance - 4 * np.sqrt(chance * (1 - chance) / scores["size"])
        for name, share in scores["mean"][scores["mean"] < limits].items():
            raise ParameterError(
                "values",
                f"{table.source}: {name or 'the listener'} has {share:.0%} correct, far below "
                "chance; targets and answers seem to have different codes",
            )
