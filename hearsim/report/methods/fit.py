"""The Methods of a fit."""

import math

from hearsim.base.methods import counted, listed, number, quoted, sentences
from hearsim.report.findings import Findings
from hearsim.report.methods.assembly import Methods, assembled, human_source
from hearsim.report.methods.passages import Passage


def fit_methods(findings: Findings) -> Methods:
    """Describe the search, and then the experiment with the best values."""
    if "summary" not in (views := findings.views):
        return Methods("The fit is not finished.", [])
    summary = views["summary"].set_index("role").to_dict("index")
    fitted = summary["fitted"]
    ranges = [
        f"{listed(map(quoted, row['keys']))} ({'tied together, ' * (len(row['keys']) > 1)}from "
        f"{number(row['lowest_allowed'])} to {number(row['highest_allowed'])}"
        f"{', on a logarithmic scale' * row['log']})"
        for row in views["parameters"].to_dict("records")
    ]
    what = "thresholds" if len(views["thresholds"]) else "proportions correct"
    what = f"logarithms of the {what}" if fitted["scale"] == "ratio" else what
    source, references = human_source(fitted["citation"])
    held_out = summary.get("held_out", {}).get("points", 0)
    has_spread = not math.isnan(fitted["chi_square"])
    intervals = "The intervals are 95 % profile intervals"
    if "bad_fit" in set(views["remarks"]["topic"]) or not has_spread:
        intervals += (
            ", computed after adding any variance that was needed to bring chi-square down to its "
            "degrees of freedom"
        )
    text = sentences(
        f"With hearsim {findings.versions['hearsim']}, we fitted {listed(ranges)} to "
        f"{counted(fitted['points'], 'point')} of the dataset {quoted(fitted['dataset'])}{source}"
        + f", and held out {number(held_out)} more"
        * bool(held_out),
        f"We simulated {counted(len(views['evaluations']), 'candidate')} with the same random "
        f"numbers (seed {findings.seed}; {findings.trials_text} in all), and smoothed the {what} "
        "over the parameters with a Gaussian process",
        "The fit minimised chi-square, with the sum of the human and the simulation variance at "
        "each point"
        if has_spread
        else "The human data gave no spread, so the fit minimised chi-square without a human "
        "variance",
        "A missing threshold counted as one beyond the tested values"
        * bool(views["evaluations"]["censored"].any()),
        intervals * bool(views["parameters"]["lower"].notna().any()),
    )
    experiment = [each for each in findings.passages if not each.view]
    opening = (
        "The experiment is described below with the best values. Only those of its cells that "
        "were compared with the human data were simulated"
    )
    fit_passages = [
        Passage("fit", text, references),
        Passage("design", opening * bool(experiment), []),
    ]
    return assembled([*fit_passages, *experiment])
