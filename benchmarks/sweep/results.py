"""Procedures, tracks, threshold rules, analyses and the report, with the observer `simulated`."""

import io
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

import hearsim
from benchmarks import plain
from benchmarks.sweep.case import (
    FILE_RATE_HZ,
    Case,
    Protocol,
    Row,
    classifying,
    new_folder,
    read,
    run,
    run_command,
    timing,
    write_corpus,
)
from hearsim.analysis import Analysis, ThresholdRule, Trials
from hearsim.protocol.protocol import load
from hearsim.store.database import Database
from hearsim.store.reads import trials_by_cell
from hearsim.study.reporting import report
from hearsim.study.run.finalise import cell_trials

QUERY = "SELECT observer, level_db, avg(correct::int) FROM speed.trials GROUP BY ALL"
_LEVELS_DB = [22, 26, 30, 34, 38]
_STAIRCASE = {"kind": "staircase", "start": 44, "steps": [4, 2], "reversals": 12}
_QUEST = {"kind": "quest_plus", "values": list(range(10, 50))}


def constant(trials: int) -> Protocol:
    return {"kind": "constant", "values": _LEVELS_DB, "trials": trials // len(_LEVELS_DB)}


def simulated(kind: str, track: Protocol, subjects: int = 1, sides: int = 1) -> Protocol:
    """`sides` is the number of observers, and also that of frequencies."""
    tone = {"frequency_hz": "$frequency_hz", "duration_ms": 50, "level_db_spl": "$level_db"}
    observers = {f"o{n}": {"kind": "simulated", "threshold": 30 + n / sides} for n in range(sides)}
    reference = {"level_db": "off"}
    return {
        "name": "speed",
        "subjects": subjects,
        "conditions": {"frequency_hz": [500 * (n + 1) for n in range(sides)]},
        "stimulus": {"kind": "tone", **tone},
        "observers": {name: each | {"spread": 2} for name, each in observers.items()},
        "procedure": {"kind": kind, "variable": "level_db", "reference": reference, "track": track},
    }


def _plain_trials(count: int, folder: Path) -> None:
    rows = []
    for trial in range(count):
        generator = np.random.default_rng(trial)
        evidence, target = generator.random(2), int(generator.integers(2))
        evidence[target] += generator.random() < 0.5
        rows.append((trial, target, int(evidence.argmax()), evidence.tolist()))
    with duckdb.connect(new_folder(folder) / "plain.duckdb") as connection:
        connection.from_df(pd.DataFrame(rows)).create("trials")


def _questplus(trials: int) -> None:
    import questplus

    grid = {"threshold": np.linspace(0, 1, 41), "slope": np.geomspace(1.77, 35, 7)}
    quest = questplus.QuestPlus(
        stim_domain={"intensity": np.linspace(0, 1, len(_QUEST["values"]))},
        param_domain=grid | {"lower_asymptote": 0.5, "lapse_rate": 0.02},
        outcome_domain={"right": [True, False]},
        func="weibull",
        stim_scale="log10",
    )
    for _ in range(trials):
        played = quest.next_stim
        quest.update(stim=played, outcome={"right": played["intensity"] > 0.5})


def _trials_case(kind: str, track: Protocol, folder: Path) -> Case:
    protocol, done = simulated(kind, track), []
    if track["kind"] == "quest_plus":
        baseline = "`questplus` itself", timing(partial(_questplus, 60), track["repeats"])
    else:
        text = "a loop that seeds each trial, and one table in DuckDB"
        baseline = text, lambda: timing(partial(_plain_trials, done[-1], folder))()
    python = lambda: done.append(run(protocol, folder).new_trials)  # noqa: E731
    return Case(python, *baseline, run_command(protocol, folder))


def _classification_case(files: int, folder: Path) -> Case:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    corpus, cfs_hz = write_corpus(folder, files, 0.05), np.geomspace(500, 4000, 16)
    ear = {"kind": "gammatone", "cfs_hz": cfs_hz.tolist()}
    protocol = classifying(corpus, ear, {"kind": "logistic"})

    def script() -> None:
        rows = [plain.gammatone(read(p).pascals, cfs_hz, FILE_RATE_HZ).mean(axis=1) for p in corpus]
        LogisticRegression().fit(scale(rows), [p.parent.name for p in corpus])

    text = "a script with SciPy and scikit-learn, storing nothing"
    return Case(partial(run, protocol, folder), text, timing(script), run_command(protocol, folder))


@cache
def _stored(folder: Path, kind: str, track: str, size: str) -> tuple[Protocol, "hearsim.Results"]:
    """Trials that rules, analyses and the report share."""
    subjects, sides = _DESIGNS[size]
    protocol = simulated(
        kind, constant(100) if track == "constant" else _STAIRCASE, subjects, sides
    )
    return protocol, run(protocol, folder)


def _psignifit(trials: Trials) -> None:
    import psignifit

    table = pd.Series(trials.correct).groupby(trials.value).agg(["sum", "size"]).reset_index()
    psignifit.psignifit(table.to_numpy(float), experiment_type="2AFC", sigmoid="logistic")


def _curve_fit(trials: Trials) -> None:
    from scipy.optimize import curve_fit
    from scipy.special import expit

    means = pd.Series(trials.correct).groupby(trials.value).mean()
    curve_fit(lambda x, a, b: expit((x - a) / b), means.index, means.to_numpy(float), (30, 2))


_PSIGNIFIT, _RESAMPLED = ("`psignifit`", _psignifit, 1), ("400 fits by SciPy", _curve_fit, 400)
# Procedure, track, and the baseline for one cell.
_RULES = {
    "psychometric": ("nafc", "constant", _PSIGNIFIT),
    "reversals": ("nafc", "staircase", _PSIGNIFIT),
    "d_prime": ("yes_no", "constant", _PSIGNIFIT),
    "decision_variable": ("yes_no", "constant", _RESAMPLED),
    "fixed_criterion": ("yes_no", "constant", _RESAMPLED),
    "ideal_criterion": ("yes_no", "constant", _RESAMPLED),
}
_DESIGNS = {"1 cell": (1, 1), "12 cells": (3, 2), "144 cells": (4, 6), "1,000 cells": (10, 10)}


def _rule_case(kind: str, size: str, folder: Path) -> Case:
    procedure, track, (baseline, fit, fits) = _RULES[kind]
    protocol, results = _stored(folder, procedure, track, size)
    rule, loaded = ThresholdRule.model_validate({"kind": kind}), load(protocol)
    intervals = loaded.cells[0].design.procedure.intervals_per_trial
    stored = trials_by_cell(Database(results.db), results.run, intervals)
    cells = [cell_trials(loaded, each) for each in stored]
    return Case(
        lambda: list(map(rule.estimate, cells)),
        baseline,
        timing(partial(fit, cells[0]), fits * len(cells)),
        run_command(protocol | {"thresholds": {"rule": {"kind": kind}}}, folder, results.db),
    )


_SCORES = {"source": "accuracy", "outcome": "p_correct", "pool": ["level_db"]}
_WITHIN = ["observer", "frequency_hz"]


def _pingouin(function: str, table: pd.DataFrame) -> object:
    import pingouin

    options = {"interaction": False, "effsize": "none"} if function == "pairwise_tests" else {}
    options |= {"dv": "p_correct", "within": _WITHIN, "subject": "subject"}
    return getattr(pingouin, function)(table, **options)


def _shifts(table: pd.DataFrame) -> object:
    from scipy.stats import ttest_rel

    wide = table.pivot_table("p_correct", "subject", _WITHIN)
    return [ttest_rel(wide[each], wide["o0", each[1]]).confidence_interval() for each in wide]


def _logit(table: pd.DataFrame) -> object:
    from statsmodels.formula.api import logit

    formula = "correct ~ observer + frequency_hz + level_db"
    return logit(formula, table.astype({"correct": int})).fit(disp=False).conf_int()


def _crosstabs(table: pd.DataFrame) -> object:
    return [pd.crosstab(own.target, own.response) for _, own in table.groupby(_WITHIN)]


def _merged(people: Path, table: pd.DataFrame) -> object:
    keys = ["frequency_hz", "level_db"]
    means = pd.read_csv(people).groupby(keys).p_correct.agg(["mean", "std"]).reset_index()
    points = table.groupby(["observer", *keys]).p_correct.mean().reset_index().merge(means)
    return points.groupby("observer")[["p_correct", "mean"]].corr()


_ANALYSES: dict[str, tuple[Protocol, str, Any]] = {
    "anova": (_SCORES | {"within": _WITHIN}, "`pingouin`", partial(_pingouin, "rm_anova")),
    "post_hoc": (_SCORES | {"within": _WITHIN}, "`pingouin`", partial(_pingouin, "pairwise_tests")),
    "threshold_shift": (
        _SCORES | {"compare": "observer", "reference": "o0"},
        "pandas and SciPy's t test",
        _shifts,
    ),
    "logistic_regression": (
        {"predictors": [*_WITHIN, "level_db"], "pool": ["subject"]},
        "`statsmodels`",
        _logit,
    ),
    "confusions": ({"pool": ["subject", "level_db"]}, "`pandas.crosstab`", _crosstabs),
    "compare": ({"source": "accuracy"}, "a merge in pandas, unchecked", _merged),
}


def _analysis_case(kind: str, size: str, folder: Path) -> Case:
    settings, baseline, theirs = _ANALYSES[kind]
    protocol, results = _stored(folder, "nafc", "constant", size)
    settings = settings | {"kind": kind}
    table = results.view(settings.get("source", "trials"))
    if kind == "compare":
        people = table[table.observer == "o0"][["subject", "frequency_hz", "level_db", "p_correct"]]
        people.to_csv(path := new_folder(folder) / "people.csv", index=False)
        settings["human"], theirs = str(path), partial(theirs, path)
        ours = partial(hearsim.analysis.compare_with_human, table, path, variable="level_db")
    else:
        ours = partial(Analysis.model_validate(settings).run, table)
    command = run_command(protocol | {"analyses": {"analysis": settings}}, folder, results.db)
    return Case(ours, baseline, timing(partial(theirs, table)), command)


def _line_plots(accuracy: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    panels = accuracy.groupby("frequency_hz")
    axes = (figure := Figure(layout="constrained")).subplots(len(panels), squeeze=False)
    for (panel,), (_, rows) in zip(axes, panels, strict=True):
        panel.plot(rows.pivot_table("p_correct", "level_db", "observer"), "o-")
    figure.savefig(io.BytesIO(), format="svg")


def _report_case(size: str, folder: Path) -> Case:
    _, results = _stored(folder, "nafc", "constant", size)
    html = new_folder(folder) / "report.html"
    return Case(
        partial(report, results.run, results.db, html),
        "one figure in Matplotlib, a panel for each frequency",
        timing(lambda: _line_plots(results.view("accuracy"))),
        ["report", results.run, f"--db={results.db}", "-o", str(html)],
    )


def _sql_case(size: str, folder: Path) -> Case:
    db = _stored(folder, "nafc", "constant", size)[1].db

    def directly() -> object:
        with duckdb.connect(db, read_only=True) as connection:
            return connection.execute(QUERY).df()

    command = ["sql", QUERY, f"--db={db}"]
    return Case(partial(hearsim.sql, QUERY, db), "DuckDB itself", timing(directly), command)


def rows() -> Iterator[Row]:
    sizes = {"10 trials": constant(10), "20,000 trials": constant(20_000)}
    for family, kind, procedure, tracks in (
        ("observer", "simulated", "nafc", sizes),
        *[("procedure", k, k, sizes) for k in ("nafc", "odd_one_out", "yes_no", "same_different")],
    ):
        for name, track in tracks.items():
            yield Row(family, kind, name, partial(_trials_case, procedure, track))
    for files in (16, 800):
        name = f"{files} files of 50 ms"
        yield Row("procedure", "classification", name, partial(_classification_case, files))
    for name, track in (
        ("10 trials", constant(10)),
        ("2,000 values", constant(10) | {"values": {"from": 10.02, "to": 50, "step": 0.02}}),
        ("1 track", _STAIRCASE),
        ("400 tracks", _STAIRCASE | {"repeats": 400}),
        ("1 track", _QUEST | {"repeats": 1}),
        ("10 tracks", _QUEST | {"repeats": 10}),
    ):
        yield Row("track", track["kind"], name, partial(_trials_case, "nafc", track))
    for kind in _RULES:
        for size in ("1 cell", "144 cells"):
            yield Row("threshold rule", kind, size, partial(_rule_case, kind, size))
    for kind in _ANALYSES:
        for size in ("12 cells", "1,000 cells"):
            yield Row("analysis", kind, size, partial(_analysis_case, kind, size))
    for kind, case in (("report", _report_case), ("sql", _sql_case)):
        for size in ("1 cell", "1,000 cells"):
            yield Row("output", kind, size, partial(case, size))
