"""The Methods of the battery's scoreboard."""

from hearsim.analysis.compare.scoreboard import WORST_DB, counted_tasks
from hearsim.base.methods import amount, counted, listed, number, quoted, sentences
from hearsim.report.findings import Findings
from hearsim.report.methods.assembly import Methods, assembled, human_source
from hearsim.report.methods.passages import Passage


def board_methods(findings: Findings) -> Methods:
    scores, version = findings.views["scores"], findings.versions.get("hearsim", "")
    tasks, models = scores.drop_duplicates("task"), scores.drop_duplicates("model")
    in_overall, worst = counted_tasks(scores), amount(WORST_DB, "dB")
    fitted = [quoted(task) for task in tasks["task"] if task not in in_overall]
    noises = [
        f"{number(float(f'{row.internal_noise:.3g}'))} for {quoted(row.model)}"
        for row in models.itertuples()
    ]
    overview = sentences(
        f"The thresholds of {counted(len(models), 'model')} in {counted(len(tasks), 'task')} were "
        f"simulated with hearsim {version}, and compared with those of people",
        "Each model had one internal noise for all tasks, with a standard deviation of "
        f"{listed(noises)}",
        "The error of a threshold in dB was its difference from the people's, and that of any "
        "other threshold was 20 log10 of its ratio to theirs",
        f"Errors were limited to {worst}, which was also the error of a missing threshold and of "
        "a task that a model could not do",
        "A task's error was the root mean square of its errors",
        f"The overall error was the mean over {counted(len(in_overall), 'task')}"
        + f", without {listed(fitted)}, on which the internal noise was fitted" * bool(fitted),
        "The report of each run in the view “scores” gives that task's own Methods",
    )
    sources = {row["task"]: human_source(row["citation"]) for row in tasks.to_dict("records")}
    named = listed(quoted(task) + source for task, (source, _) in sources.items())
    data = sentences(
        f"The tasks, each with the source of its human data, were {named}",
        "The column “caveat” of the view “scores” says how those data were obtained",
    )
    references = [entry for _, entries in sources.values() for entry in entries]
    return assembled([Passage("overview", overview, []), Passage("data", data, references)])
