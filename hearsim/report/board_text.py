"""The battery's scoreboard in words and as a table."""

import pandas as pd

from hearsim.analysis.compare.scoreboard import WORST_DB, counted_tasks
from hearsim.base.methods import counted, listed


def task_order(scores: pd.DataFrame) -> dict[str, str]:
    """Return each task's heading. Tasks on which the noise was fitted come last, and are marked."""
    held_out = sorted(counted_tasks(scores))
    fitted = sorted(set(scores["task"]) - set(held_out))
    return {task: task for task in held_out} | {task: f"{task}*" for task in fitted}


def overview(board: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Return a table of text with a row for each model and a column for each task."""
    texts = [
        f"{row['error_db']:.1f}" + f" ({row['missing']})" * bool(row["missing"])
        if row["status"] == "ok"
        else row["status"]
        for row in scores.to_dict("records")
    ]
    tasks = task_order(scores)
    cells = scores.assign(text=texts).pivot(index="model", columns="task", values="text")
    cells = cells.loc[board["model"], list(tasks)].fillna("-").rename(columns=tasks)
    overall = ["-" if pd.isna(error) else f"{error:.1f}" for error in board["overall_db"]]
    first = pd.DataFrame({"model": board["model"], "overall": overall})
    return pd.concat([first, cells.reset_index(drop=True)], axis=1)


def explanation(scores: pd.DataFrame) -> list[str]:
    held_out = counted_tasks(scores)
    fitted = sorted(set(scores["task"]) - set(held_out))
    overall = f"Overall is the mean of {counted(len(held_out), 'task')}"
    if fitted:
        overall += f", without {listed(fitted)} (*), on which the internal noise was fitted"
    lines = [
        "RMS error against people in dB; 0 is perfect, and a factor of 2 is 6 dB.",
        f"A point without a threshold (their number in brackets) counts {WORST_DB:g} dB, the most; "
        "so does a task that was not done.",
        f"{overall}.",
    ]
    if len(scores) < scores["model"].nunique() * scores["task"].nunique():
        lines.append("A model that was not set one of these tasks (-) has no overall error.")
    return lines


def remarks(board: pd.DataFrame, scores: pd.DataFrame) -> list[str]:
    """Return notes on each model's internal noise, and on the tasks that it could not do."""
    lines = []
    for row in board.to_dict("records"):
        model = row["model"]
        lines.append(f"{model}: internal noise {row['internal_noise']:.3g}; {row['noise_note']}")
        undone = scores[(scores["model"] == model) & (scores["status"] != "ok")]
        for (status, note), group in undone.groupby(["status", "note"]):
            verb = "cannot do" if status == "cannot" else "failed in"
            lines.append(f"{model} {verb} {listed(group['task'])}: {note}")
    return lines
