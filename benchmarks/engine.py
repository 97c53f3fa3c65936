"""The ear's share of a run's time."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hearsim
from benchmarks.measure import cpu_s
from benchmarks.sweep.case import afresh
from hearsim.periphery import Bruce2018
from hearsim.study.bundled import bundled

_WHOLE_NERVE = {
    "periphery": {"kind": "bruce2018"},
    "conditions.level_db_spl": [50],
    "observers.rate_place.pairs": 16,
    "procedure.track.repeats": 1,
}
# Name, bundled protocol and overrides.
_ON_THE_NERVE: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("tones, 32,000 fibres", "intensity-discrimination", _WHOLE_NERVE),
    ("gaps in noise, 6,400 fibres", "gap-detection", {}),
    ("tones, 1,600 fibres", "intensity-discrimination", {}),
)


def _measure(spec: Path, **options: Any) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return cpu_s(partial(hearsim.run, spec, **options, **afresh(Path(folder))))


def _in_the_ear(spec: Path, overrides: dict[str, Any]) -> tuple[float, float]:
    """CPU seconds in the ear, and in all."""
    _measure(spec, preset="smoke")  # leaves compiling out of the times
    respond, spent = Bruce2018.count_spikes, []

    def timed(*arguments: Any, **options: Any) -> Any:
        start = time.process_time()
        responses = respond(*arguments, **options)
        spent.append(time.process_time() - start)
        return responses

    with patch.object(Bruce2018, "count_spikes", timed):
        seconds = _measure(spec, set=overrides)
    if not spent:
        raise RuntimeError("the engine reached the ear by another method than `count_spikes`")
    return sum(spent), seconds


def main() -> None:
    for name, spec, overrides in _ON_THE_NERVE:
        ear_s, seconds = _in_the_ear(bundled()[spec], overrides)
        print(f"{name:34}{seconds:7.1f} s, {ear_s / seconds:.0%} of it in the ear")
