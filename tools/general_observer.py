"""python -m tools.general_observer [--db FILE] [--workers N] [TASK...]

The table of docs/general-observer.md: thresholds on the kinds of task that training leaves out.
"""

import argparse
from pathlib import Path
from typing import Any

import hearsim

_ROOT = Path(__file__).parents[1]
_FINE = {"bin_ms": 0.1}  # so that all share one pass of the ear
_OBSERVERS = {
    "general": {"kind": "general"},
    "distance": {"kind": "distance"},
    "template": {"kind": "template", "modulation_q": None, "pairs": 32, **_FINE},
    "rate_place": {"kind": "rate_place", "pairs": 32, **_FINE},
    "general_unpractised": {"kind": "general", "pairs": 0},
    "distance_unpractised": {"kind": "distance", "pairs": 0},
}
_DEPTHS = {"kind": "constant", "values": {"from": -35, "to": 0, "step": 5}}
_AM = {"procedure.track": _DEPTHS, "conditions.modulation_hz": [8, 128]}
_NOISE = {"kind": "noise", "duration_ms": 250, "ramp_ms": 10, "level_db_spl": 50}
_MODULATED = {"kind": "am", "carrier": _NOISE, "modulation_hz": "$modulation_hz"}
_ANY_PHASE = {
    "kind": "rove",
    "parameter": "phase_deg",
    "plus_minus": 180,
    "stimulus": _MODULATED | {"depth_db": "$depth_db", "phase_deg": 0},
}
_GAP_TONE = {
    "marker_duration_ms": 40,
    "both_ms": 80,
    "tested": [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 18],
}
_Task = tuple[str, str | None, dict[str, Any], list[float] | None]
TASKS: dict[str, _Task] = {
    "gap-noise": ("battery/battery-gap-noise", "quick", {}, [30, 130]),
    "gap-tone": ("battery/battery-gap-tone", "quick", {"conditions.point": [_GAP_TONE]}, [20, 65]),
    "forward-masking": ("battery/battery-forward", "quick", {}, None),
    "am": ("modulation-transfer", None, _AM, [30, 230]),
    "am-any-phase": (
        "modulation-transfer",
        None,
        _AM | {"stimulus": _ANY_PHASE, "conditions.modulation_hz": [32]},
        [30, 230],
    ),
    "fm": ("general-observer", None, {}, None),
}
"""A protocol, its preset, changes to it, and the window for `neurometric` where that suits."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.general_observer")
    parser.add_argument("task", nargs="*", help=f"{', '.join(TASKS)}; all if none is given")
    parser.add_argument("--db")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for name in arguments.task or TASKS:
        spec, preset, changes, window_ms = TASKS[name]
        observers: dict[str, Any] = dict(_OBSERVERS)
        if window_ms:
            edges = {"kind": "neurometric", "smoothing_ms": 4, "window_ms": window_ms}
            observers["neurometric"] = edges | _FINE
        common = {
            "name": f"general-{name}",
            "observers": observers,
            "procedure.intervals": 3,
            "procedure.track.trials": 40,
            "thresholds": {"fit": {"kind": "psychometric", "p_correct": 0.707}},
        }
        results = hearsim.run(
            _ROOT / "specs" / f"{spec}.yaml",
            preset=preset,
            set=changes | common,
            plugin=_ROOT / "tools" / "distance_observer.py",
            db=arguments.db,
            workers=arguments.workers,
            report=False,
        )
        table = results.thresholds.drop(columns=["listener", "subject", "rule", "details"])
        print(
            name, table.to_string(index=False, float_format="{:.3g}".format), sep="\n", flush=True
        )


if __name__ == "__main__":
    main()
