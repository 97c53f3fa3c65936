"""From an audiogram to the health of the hair cells, through a table of a model's thresholds.

`python -m tools.threshold_tables` computes the tables. Each holds dB SPL by characteristic
frequency and by the damage to outer and to inner hair cells. Damage runs from 0 to 1, and
thresholds are nearly straight in it, so that coarse steps can be interpolated. A second table
for each model holds the threshold of every place for every tone.
"""

import math
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hearsim.base.hashing import digest
from hearsim.base.units import FloatArray
from hearsim.periphery.attenuation import DividedLoss
from hearsim.periphery.audiograms.audiogram import NO_LOSS, Audiogram
from hearsim.periphery.listener import Listener
from hearsim.periphery.nerve.places import shortest_tau

FOLDER = Path(__file__).parent / "threshold_tables"
CFS_HZ = np.r_[125 * 2 ** (np.arange(29) / 4), 20_000]
OHC_DAMAGE, IHC_DAMAGE = np.linspace(0, 1, 7), np.linspace(0, 1, 31)
TUNING_DAMAGE = ((0.0, 0.0), (0.5, 0.0), (1.0, 0.0), (1.0, 1.0))
"""To outer and inner hair cells, in the second table. The last leaves only the passive path."""
_IHC_FLOOR = 1e-3
_IHC_STEP_DB = -20 * math.log10(_IHC_FLOOR) * IHC_DAMAGE[1]
_PROPORTIONAL_WITHIN_DB, _HEADROOM_DB = 4.0, 6.0
# By how much other places must be less sensitive to a tone than its own, by their distance in
# octaves. Near ones belong to the same peak. Distant ones respond in great numbers at once.
_MARGINS_DB = np.interp(np.abs(np.log2(CFS_HZ / CFS_HZ[:, None])), (0.25, 1.5), (-2, 10))


class HairCellFit(NamedTuple):
    """The hair cells' health that reproduces an audiogram, with an entry for each frequency."""

    ohc_health: FloatArray
    ihc_health: FloatArray
    reached_db: FloatArray
    """The threshold shift from damage and attenuation together."""


def health(cf_hz: float, ohc_damage: float, ihc_damage: float) -> tuple[float, float]:
    """Convert damage to health. Equal steps of damage are equal in dB, until health nears 0."""
    ohc, ihc = (
        (floor**damage - floor) / (1 - floor)
        for floor, damage in ((shortest_tau(cf_hz), ohc_damage), (_IHC_FLOOR, ihc_damage))
    )
    return float(ohc), float(ihc)


def fit(table_name: str, listener: Listener, frequencies_hz: ArrayLike) -> HairCellFit:
    """The health that gives the hair cells' part of the listener's audiogram."""
    cfs_hz = np.atleast_1d(np.asarray(frequencies_hz, dtype=float))
    loss, rows = divided_loss(table_name, listener), []
    for cf_hz, damage_db in zip(cfs_hz, loss.damage_db(cfs_hz), strict=True):
        ohc_db = min(listener.ohc_share * float(loss.audiogram.at(cf_hz)), damage_db)
        shifts_db = _between(np.log(cf_hz), np.log(CFS_HZ), _shifts_db(table_name))
        ohc, ihc, joint_db = _damages(shifts_db, ohc_db, damage_db)
        rows.append((*health(cf_hz, ohc, ihc), np.interp(ihc, IHC_DAMAGE, joint_db)))
    ohc_health, ihc_health, reached_db = np.reshape(rows, (-1, 3)).T
    return HairCellFit(ohc_health, ihc_health, reached_db + loss.attenuation_db(cfs_hz))


def divided_loss(table_name: str, listener: Listener) -> DividedLoss:
    return _divided_loss(table_name, listener.audiogram or NO_LOSS, listener.ohc_share)


@lru_cache(maxsize=256)
def _divided_loss(table_name: str, audiogram: Audiogram, ohc_share: float) -> DividedLoss:
    if max(audiogram.values()) <= 0:  # Without damage, no table needs to be read.
        return DividedLoss(audiogram, CFS_HZ, np.zeros(len(CFS_HZ)))
    shares_db = ohc_share * audiogram.at(CFS_HZ)

    def allowed_db(damage_db: FloatArray) -> FloatArray:
        wanted = zip(
            _shifts_db(table_name), np.minimum(shares_db, damage_db), damage_db, strict=True
        )
        ohc, ihc, joint_db = map(np.array, zip(*(_damages(*each) for each in wanted), strict=True))
        elsewhere_db = _shifts_elsewhere_db(table_name, ohc, ihc) - _MARGINS_DB
        np.fill_diagonal(elsewhere_db, [_reach_db(row) for row in joint_db])
        return np.asarray(elsewhere_db.min(axis=1))

    return DividedLoss.of(audiogram, CFS_HZ, allowed_db)


def _damages(
    shifts_db: FloatArray, ohc_db: float, both_db: float
) -> tuple[float, float, FloatArray]:
    """Return the damage to outer and to inner hair cells at one place, and the threshold shifts by
    IHC_DAMAGE once the outer ones are damaged.

    Outer hair cells give their share, or all that they can, and inner ones the rest. These are the
    two steps of Zilany and Bruce's `fitaudiogram2`.
    """
    ohc_damage = _damage(ohc_db, OHC_DAMAGE, shifts_db[:, 0])
    joint_db = _between(ohc_damage, OHC_DAMAGE, shifts_db)
    return ohc_damage, _damage(both_db, IHC_DAMAGE, joint_db), joint_db


def _reach_db(joint_db: FloatArray) -> float:
    """The greatest shift up to which the threshold follows the inner hair cells dB for dB.

    Beyond it the threshold lies where the cochlea compresses, or where its passive path takes over.
    The shift would then depend on how much response an observer needs, by 20 dB or more.
    """
    steps = np.arange(len(joint_db))
    error_db = np.abs(joint_db - joint_db[0] - _IHC_STEP_DB * steps)
    end = np.interp(_PROPORTIONAL_WITHIN_DB, np.maximum.accumulate(error_db), steps)
    return float(np.interp(end - _HEADROOM_DB / _IHC_STEP_DB, steps, joint_db))


def _shifts_elsewhere_db(table_name: str, ohc: FloatArray, ihc: FloatArray) -> FloatArray:
    """Tone x place: the threshold, above that of the tone's own place in a healthy ear."""
    *by_ohc, passive_db = _tuning_db(table_name)
    steps = [damage for damage, _ in TUNING_DAMAGE[:-1]]
    weights = np.array([np.interp(ohc, steps, unit) for unit in np.eye(len(steps))])
    # A loud tone turns the outer hair cells off, so it also meets the tuning without them.
    active_db = np.minimum(np.einsum("dp,dtp->tp", weights, by_ohc), by_ohc[-1])
    return np.asarray(np.minimum(active_db + ihc / IHC_DAMAGE[1] * _IHC_STEP_DB, passive_db))


def _damage(loss_db: float, steps: FloatArray, shifts_db: FloatArray) -> float:
    """Return the least damage that gives the loss, or total damage if none does.

    Nearly total damage can give a few dB more, where the two paths cancel, but not reliably.
    """
    if loss_db <= max(shifts_db[0], 0):
        return 0.0
    if loss_db > shifts_db[-1]:
        return 1.0
    enough = int(np.argmax(shifts_db >= loss_db))
    pair = slice(enough - 1, enough + 1)
    return float(np.interp(loss_db, shifts_db[pair], steps[pair]))


def _between(at: float, known: FloatArray, rows: FloatArray) -> FloatArray:
    """An interpolated row."""
    position = float(np.interp(at, known, np.arange(len(known))))
    below, above = math.floor(position), math.ceil(position)
    return np.asarray(rows[below] + (position - below) * (rows[above] - rows[below]))


@lru_cache(maxsize=256)
def with_tables(key: str) -> str:
    """A content key that also covers the tables, which the code's key does not."""
    return digest(key, _texts())


@cache
def _texts() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.csv")}


@cache
def _shifts_db(name: str) -> FloatArray:
    """The table of threshold shifts, CF x OHC_DAMAGE x IHC_DAMAGE."""
    table = np.loadtxt(_texts()[name].splitlines(), delimiter=",")[:, 2:]
    thresholds_db_spl = table.reshape(len(CFS_HZ), len(OHC_DAMAGE), len(IHC_DAMAGE))
    return np.asarray(thresholds_db_spl - thresholds_db_spl[:, :1, :1])


@cache
def _tuning_db(name: str) -> FloatArray:
    """TUNING_DAMAGE x tone x place, above the healthy threshold at the tone's own place."""
    table = np.loadtxt(_texts()[f"{name}-tuning"].splitlines(), delimiter=",")[:, 3:]
    thresholds_db_spl = table.reshape(len(CFS_HZ), len(TUNING_DAMAGE), -1).swapaxes(0, 1)
    return np.asarray(thresholds_db_spl - np.diag(thresholds_db_spl[0])[:, None])
