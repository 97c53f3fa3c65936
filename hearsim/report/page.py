"""The report as one HTML file."""

import json

import jinja2

from hearsim.base.methods import counted
from hearsim.report.contents import Contents
from hearsim.report.findings import Findings


def page(contents: Contents, stamp: str) -> str:
    """Render the report. `stamp` is written into it, to show later whether it is up to date."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hearsim.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        run=contents.findings,
        stamp=stamp,
        facts=_facts(contents.findings),
        sections=contents.sections(),
        methods=contents.methods(),
        protocol=json.dumps(contents.findings.protocol, indent=2, ensure_ascii=False),
    )


def _facts(findings: Findings) -> list[str]:
    facts = [f"run {findings.run}", findings.status]
    if findings.finished_utc:
        facts.append(f"{findings.finished_utc:%Y-%m-%d %H:%M} UTC")
    if len(findings.cells):
        facts += [counted(len(findings.cells), "cell"), findings.trials_text]
    if len(thresholds := findings.views["thresholds"]):
        found = (thresholds["status"] == "ok").sum()
        facts.append(f"{found:,} of {counted(len(thresholds), 'threshold')} found")
    return facts
