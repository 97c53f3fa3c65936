"""The tasks of the battery."""

from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from hearsim.analysis.compare.compare import Compare
from hearsim.analysis.compare.scoreboard import errors_db
from hearsim.analysis.human.dataset import Dataset
from hearsim.base.component import split_unit
from hearsim.base.errors import InputError, suggest
from hearsim.base.hashing import digest
from hearsim.base.plugins import PluginFiles
from hearsim.protocol.protocol import Protocol
from hearsim.protocol.reading.outline import sql_name
from hearsim.report.labels import cell_text
from hearsim.study.bundled import battery_tasks
from hearsim.study.experiment import Experiment, checked
from hearsim.study.results import Results

YAML_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class BatteryTask:
    """A protocol that has one observer and compares its thresholds with human data."""

    name: str
    path: Path
    protocol: Protocol
    analysis: str
    compare: Compare
    ear: Any
    """The task's periphery settings, which are the defaults for a model's periphery."""

    @classmethod
    def read(
        cls,
        given: str | PathLike[str],
        preset: str | None,
        plugin: PluginFiles,
        db: str | PathLike[str] | None,
    ) -> "BatteryTask":
        known, text = battery_tasks(), fspath(given)
        if text not in known and not text.endswith(YAML_SUFFIXES):
            raise InputError(
                f"'{text}' is neither a task of the battery nor a YAML file; {suggest(text, known)}"
            )
        path = known.get(text) or Path(text).expanduser()
        protocol = Experiment(checked(path, preset, (), plugin), db).protocol
        compared = {
            name: analysis
            for name, analysis in protocol.analyses.items()
            if isinstance(analysis, Compare) and analysis.source == "thresholds"
        }
        if len(compared) != 1 or len(protocol.outline.observers) != 1:
            raise InputError(f"{path}: a task needs one observer, and one `compare` of thresholds")
        if any("periphery" in listener for listener in protocol.outline.listeners.values()):
            raise InputError(f"{path}: a task's listeners cannot have a periphery of their own")
        ((analysis, compare),) = compared.items()
        in_db = split_unit(str(protocol.variable))[1].startswith("db")
        if compare.scale != "ratio" and not in_db:
            raise InputError(
                f"{path}: {protocol.variable} is not in dB, so {analysis} needs `scale: ratio`"
            )
        name = protocol.outline.name.removeprefix("battery-")
        return cls(name, path, protocol, analysis, compare, protocol.outline.periphery)

    @property
    def human(self) -> Dataset:
        assert isinstance(self.compare.human, Dataset)
        return self.compare.human

    @property
    def observer(self) -> str:
        """The name of the protocol's one observer."""
        return next(iter(self.protocol.outline.observers))

    @property
    def key(self) -> str:
        """A hash of the task and its human data. Scores are comparable only if this is equal."""
        written = {k: v for k, v in self.protocol.document.data.items() if k != "presets"}
        # Recordings and audiograms come from files, so the protocol's text does not cover them.
        parts = [cell.design.at(cell.design.first_value) for cell in self.protocol.cells]
        heard = [
            (each.target, each.reference, each.pathway and each.pathway.listener) for each in parts
        ]
        return digest(written, heard, self.human.rows_key)[:12]

    def points(self, results: Results | None) -> pd.DataFrame:
        """Return the model's threshold and error for each condition with a human threshold.

        Without results the table is empty.
        """
        rows = pd.DataFrame({"model": [], "status": [], "human": []}).astype({"status": str})
        if results:
            rows = results.view(f"{sql_name(self.analysis)}_points").query("human_status == 'ok'")
        shared = {*self.human.conditions, *self.compare.columns, self.compare.match}
        named = [name for name in ("listener", *self.protocol.columns) if name in shared]
        conditions = [cell_text({name: row[name] for name in named}) for _, row in rows.iterrows()]
        return pd.DataFrame(
            {
                "condition": pd.Series(conditions, rows.index, str),
                "variable": self.protocol.variable,
                "scale": self.compare.scale,
                "threshold": rows["model"].astype(float),
                "status": rows["status"],
                "human": rows["human"],
                "error_db": errors_db(rows, self.compare.scale),
            }
        )
