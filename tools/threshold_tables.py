"""python -m tools.threshold_tables [TABLE...]

Compute the thresholds by which the nerve models turn an audiogram into damage. Run it again after
any change to the cochlea or to a synapse. A threshold is the level at which a 50 ms tone at CF
raises the rate of high-spontaneous-rate fibres by 10 spikes/s. All cells of a table use the same
fibres and the same noise, so that sampling error largely cancels in their differences.

Each model has a second table, NAME-tuning, with the threshold of every place for every tone.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import get_args

import numpy as np

from hearsim.base.simd.lanes import LANES
from hearsim.base.units import MAX_LEVEL_DB_SPL, FloatArray
from hearsim.periphery import Bruce2018, Listener, Zilany2014
from hearsim.periphery.grid import RATE_HZ
from hearsim.periphery.nerve.hair_cell_loss import (
    CFS_HZ,
    FOLDER,
    IHC_DAMAGE,
    OHC_DAMAGE,
    TUNING_DAMAGE,
    health,
)
from hearsim.periphery.nerve.kernels.sector import Sector
from hearsim.periphery.nerve.nerve import Nerve
from hearsim.periphery.nerve.places import Place, Tuning, latency_samples
from hearsim.periphery.nerve.tone_threshold import TONE_MS, probe_tone
from hearsim.stimuli import Tone

_FIBRES, _CRITERION_HZ, _STEP_DB = 512, 10, 2.5
_HEADER = """\
Made by `python -m tools.threshold_tables`; do not edit.
CF in Hz, damage to outer hair cells, then dB SPL for each step of damage to inner hair cells."""
_TUNING_FIBRES, _TUNING_LEVELS_DB_SPL = 128, np.arange(-5.0, 131, 5)
_TUNING_HEADER = """\
Made by `python -m tools.threshold_tables`; do not edit.
Tone in Hz, damage to outer and to inner hair cells, then dB SPL for each CF."""
MODELS = {
    model.table_name: model
    for tuning in get_args(Tuning)
    for make in (Bruce2018, Zilany2014, partial(Bruce2018, mapping="2023"))
    for model in [make(tuning=tuning)]
}
_tone = cache(probe_tone)


def rows_at(model: Nerve, cf_hz: float, ohc_damages: Iterable[float]) -> list[list[float]]:
    ear = model.at_one_place(cf_hz, "high", _FIBRES)
    onset_ms = round(1000 * latency_samples(cf_hz) / RATE_HZ) + 1

    def rate_hz(listener: Listener, level_db_spl: float) -> float:
        counts = ear.neurogram(_tone(cf_hz, level_db_spl), listener).counts
        return counts[..., onset_ms : onset_ms + TONE_MS].sum() / _FIBRES / (TONE_MS / 1000)

    needed_hz, rows, first = rate_hz(Listener(), -np.inf) + _CRITERION_HZ, [], 0.0
    for ohc_damage in ohc_damages:
        row: list[float] = []
        for ihc_damage in IHC_DAMAGE:
            ohc, ihc = health(cf_hz, ohc_damage, ihc_damage)
            rate = cache(partial(rate_hz, Listener(ohc_health=ohc, ihc_health=ihc)))
            row.append(_crossing(rate, needed_hz, row[-1] if row else first))
        rows.append([cf_hz, ohc_damage, *row])
        first = row[0]
    return rows


def _crossing(rate_hz: Callable[[float], float], needed_hz: float, near_db_spl: float) -> float:
    """Walk from the threshold of a slightly better ear, so as to find the lowest crossing."""
    level = _STEP_DB * (near_db_spl // _STEP_DB)
    while rate_hz(level) >= needed_hz:
        level -= _STEP_DB
    while level < MAX_LEVEL_DB_SPL:
        below, above = rate_hz(level), rate_hz(level + _STEP_DB)
        if above >= needed_hz:
            return level + _STEP_DB * (needed_hz - below) / (above - below)
        level += _STEP_DB
    return MAX_LEVEL_DB_SPL


def tuning_rows(model: Nerve, frequency_hz: float) -> list[list[float]]:
    """The threshold of every place for one tone, whose slow ramps keep its spectrum narrow."""
    layout = {"cfs_hz": CFS_HZ.tolist(), "fibres_per_channel": {"high": _TUNING_FIBRES}}
    ear = model.model_validate(model.model_dump(exclude_defaults=True) | layout)
    tone = Tone(frequency_hz=frequency_hz, level_db_spl=0, duration_ms=60, ramp_ms=10)
    pascals, rows = np.pad(tone.render(RATE_HZ).pascals, (0, 500)), []
    for damage in TUNING_DAMAGE:
        places = [Place(cf_hz, ear.tuning, *health(cf_hz, *damage), 0) for cf_hz in CFS_HZ.tolist()]
        rates_hz = partial(_rates_hz, _sectors(ear, places))
        needed_hz = rates_hz(0 * pascals) + _CRITERION_HZ
        thresholds = np.full(len(CFS_HZ), MAX_LEVEL_DB_SPL)
        below = needed_hz - _CRITERION_HZ
        for level in _TUNING_LEVELS_DB_SPL:
            above = rates_hz(pascals * 10 ** (level / 20))
            new = (above >= needed_hz) & (thresholds == MAX_LEVEL_DB_SPL)
            thresholds[new] = level - 5 * (above - needed_hz)[new] / (above - below)[new]
            below = above
        rows.append([frequency_hz, *damage, *thresholds])
    return rows


def _sectors(ear: Nerve, places: list[Place]) -> list[Sector]:
    """The damage differs from place to place, which a listener's health cannot say."""
    population = ear._draw_population(0)
    fibres_at = list(
        zip(places, np.split(np.arange(len(population.type)), len(places)), strict=True)
    )
    return [
        ear._sector(population, fibres_at[i : i + LANES], []) for i in range(0, len(places), LANES)
    ]


def _rates_hz(sectors: list[Sector], pascals: FloatArray) -> FloatArray:
    counts = np.zeros((len(CFS_HZ), 1), np.int32)
    place_of_fibre = np.repeat(np.arange(len(CFS_HZ)), _TUNING_FIBRES)
    for sector in sectors:
        sector.count(pascals, 1, [place_of_fibre], len(pascals), counts)
    return counts[:, 0] / _TUNING_FIBRES / (TONE_MS / 1000)


def save_tuning(name: str) -> None:
    table = [row for hz in CFS_HZ.tolist() for row in tuning_rows(MODELS[name], hz)]
    formats = ["%.0f", "%.1f", "%.1f", *["%.0f"] * len(CFS_HZ)]
    np.savetxt(FOLDER / f"{name}-tuning.csv", table, formats, delimiter=",", header=_TUNING_HEADER)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.threshold_tables")
    parser.add_argument("table", nargs="*", help=f"{', '.join(MODELS)}; all if none is given")
    for name in parser.parse_args().table or MODELS:
        table = [
            row for cf_hz in CFS_HZ.tolist() for row in rows_at(MODELS[name], cf_hz, OHC_DAMAGE)
        ]
        formats = ["%.0f", "%.3f", *["%.1f"] * len(IHC_DAMAGE)]
        np.savetxt(FOLDER / f"{name}.csv", table, formats, delimiter=",", header=_HEADER)
        save_tuning(name)
        print(name, flush=True)


if __name__ == "__main__":
    main()
