"""Pins the trials of every bundled protocol's smoke preset, so that a test notices any change.

Run `python -m tools.pin_trials` after a change that is meant to move results, and say in
CHANGELOG.md which results move.
"""

import hashlib
import json
import tempfile
from pathlib import Path

import pandas as pd

import hearsim
from hearsim.study.bundled import bundled

PINNED = Path(__file__).parents[1] / "tests" / "pinned_trials.json"


def fingerprint(trials: pd.DataFrame) -> str:
    """The number of rows, and a hash of each trial's cell, value, target and response.

    Evidence is left out, since its last digits depend on the processor.
    """
    kept = trials.drop(columns="p_correct", errors="ignore")
    kept = kept[[name for name in kept if not kept[name].map(pd.api.types.is_list_like).any()]]
    rows = sorted(kept.to_csv(index=False, float_format="%.9g", lineterminator="\n").splitlines())
    return f"{len(trials)} rows, {hashlib.sha256(str(rows).encode()).hexdigest()[:16]}"


def main() -> None:
    pinned = {}
    with tempfile.TemporaryDirectory() as folder:
        places = {"db": Path(folder, "pins.duckdb"), "cache": Path(folder, "cache")}
        for name, path in bundled().items():
            results = hearsim.run(path, preset="smoke", progress=False, report=False, **places)
            pinned[name] = fingerprint(results.trials)
    PINNED.write_text(json.dumps(pinned, indent=1, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
