"""The object that `hearsim.fit` returns, and its summary for the command line."""

import shlex
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from hearsim.protocol.fit.candidates import written
from hearsim.study.printing import as_typed, file_lines, table_text
from hearsim.study.results import Results


class FitResults(Results):
    """The results of one fit. Its trials and thresholds are those of all evaluations."""

    @cached_property
    def values(self) -> dict[str, float]:
        """The best values by dotted key, as `hearsim.run` takes them for `set`."""
        rows = zip(self.parameters["keys"], self.parameters["value"], strict=True)
        return {str(key): written(float(value)) for keys, value in rows for key in keys}

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """Each parameter's best value, its 95 % interval, and how well the data determine it."""
        return self.view("parameters")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The best candidate's error on the fitted points, and on those held out."""
        return self.view("summary")

    @cached_property
    def points(self) -> pd.DataFrame:
        """The best candidate's value and the human value at each point."""
        return self.view("points")

    @cached_property
    def evaluations(self) -> pd.DataFrame:
        """A table with a row for each candidate that was simulated."""
        return self.view("evaluations")

    @cached_property
    def remarks(self) -> pd.DataFrame:
        """Warnings and notes about the fit, each with its `topic`."""
        return self.view("remarks")

    @property
    def fits_badly(self) -> bool:
        """Whether the remarks say that the best candidate does not match the human data."""
        return bool((self.remarks["topic"] == "bad_fit").any())


def fit_summary(results: FitResults, options: Mapping[str, Any]) -> str:
    """Return the text that `hearsim fit` prints.

    `options` are the command line's options, which are repeated in the suggested `run` command.
    """
    parameters = results.parameters[["parameter", "value", "lower", "upper", "status"]]
    summary = results.summary.drop(columns=["dataset", "citation", "caveat"])
    schema = as_typed(results.schema)
    caveats = [f"About the human data: {text}" for text in results.summary["caveat"][:1] if text]
    remarks = [*results.remarks["remark"], *caveats]
    lines = [
        *(table_text(parameters, digits=6), "", table_text(summary, digits=3), ""),
        *remarks,
        *[""] * bool(remarks),
        f"{len(results.evaluations)} evaluations, {results.new_trials:,} new trials in "
        f"{results.db}; see {schema}.evaluations",
        *file_lines(results.plot, results.report),
        f"To run it with these values:\n{_command(results, options)}",
    ]
    return "\n".join(lines)


def _command(results: FitResults, options: Mapping[str, Any]) -> str:
    sets = [*options["set"], *(f"{key}={value}" for key, value in results.values.items())]
    given = [(name, options[name]) for name in ("preset", "db", "cache") if options[name]]
    given += [("plugin", file) for file in options["plugin"]] + [("set", each) for each in sets]
    words = [word for name, value in given for word in (f"--{name}", value)]
    return shlex.join(["hearsim", "run", options["spec"], *words])
