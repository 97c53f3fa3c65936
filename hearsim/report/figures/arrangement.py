"""Assigns a table's columns to the x axis, the colours and the panels of a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from hearsim.base.component import split_unit
from hearsim.base.units import FloatArray
from hearsim.report.figures.canvas import Style, set_ticks
from hearsim.report.labels import cell_text, heading, short, value_text

MOST_NAMED_COLOURS = 12
_MOST_GRADED_COLOURS = 25
_LOG_FROM_RATIO = 8
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#882255", "#999933", "#332288", "#8c564b", "#7f7f7f", "#44aa99"),
)
_MARKERS = "oDP*hpX"  # squares are for people, and triangles for cells without a threshold


def is_numeric(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind in "iuf"


def groups(table: pd.DataFrame, columns: Sequence[str]) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Group the rows by these columns, in the table's order. NULL counts as a value."""
    if not columns:
        yield {}, table
        return
    for values, rows in table.groupby(list(columns), sort=False, dropna=False):
        yield dict(zip(columns, values, strict=True)), rows


def panels_of(table: pd.DataFrame, columns: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
    return [(cell_text(cell), rows) for cell, rows in groups(table, columns)]


def factors(table: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """Return the columns that are neither constant nor determined by other columns."""
    distinct = table[list(columns)].drop_duplicates()
    named = ("listener", "observer", "rule")
    numbers = [name for name in columns if is_numeric(table[name])]
    kept: list[str] = []
    count = 1
    for name in sorted(columns, key=lambda n: (n not in named, n not in numbers)):
        if (now := len(distinct[[*kept, name]].drop_duplicates())) > count:
            kept, count = [*kept, name], now
    return [name for name in columns if name in kept]


def colourable(table: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """The columns whose values are few enough to tell apart by colour."""
    return [
        name
        for name in columns
        if table[name].nunique()
        <= (_MOST_GRADED_COLOURS if is_numeric(table[name]) else MOST_NAMED_COLOURS)
    ]


class Palette:
    """A style for each value of a column: graded for numbers, and distinct for names."""

    def __init__(self, table: pd.DataFrame, column: str | None) -> None:
        self.columns = [column] if column else []
        self.title = heading(column) if column else ""
        values = table[column].drop_duplicates() if column else pd.Series([""])
        if is_numeric(values):
            values = values.sort_values()
            shades = colormaps["viridis"](np.linspace(0, 0.88, values.count()))
            looks: list[tuple[Any, str]] = [(tuple(shade), "o") for shade in shades]
            looks.append(("black", "D"))  # This style is for NULL, which sorts last.
        else:
            looks = list(zip(_COLOURS, cycle(_MARKERS)))
        self._styles = {
            value_text(value, 15): {"color": colour, "marker": marker, "markersize": 4}
            for value, (colour, marker) in zip(values, cycle(looks))
        }

    def __len__(self) -> int:
        return len(self._styles)

    @property
    def legend(self) -> list[tuple[str, Style]]:
        return list(self._styles.items()) if self.columns else []

    def split(self, table: pd.DataFrame) -> Iterator[tuple[int, Style, pd.DataFrame]]:
        """Each colour's place in the legend, its style and its rows."""
        for cell, rows in groups(table, self.columns):
            name = value_text(*cell.values(), 15) if cell else ""  # type: ignore[call-arg]
            yield list(self._styles).index(name), self._styles[name], rows


@dataclass(frozen=True, eq=False)
class AxisScale:
    """An axis for a column. Values that are not finite numbers, such as `off`, go on the left."""

    log: bool
    span: tuple[float, float]
    """The range of the values that are drawn to scale."""
    apart: dict[str, float]
    """The positions of the other values, keyed by their labels."""
    ticks: dict[float, str]
    limits: tuple[float, float]

    @classmethod
    def of(cls, values: "pd.Series[Any]", column: str, ticks: int = 6, tested: bool = True) -> Self:
        """If the values were `tested`, and are few, they are the ticks."""
        values = values.drop_duplicates()
        if not is_numeric(values):
            places = {value_text(value): float(place) for place, value in enumerate(values)}
            shown = list(places.items())[:: -(-len(places) // (4 * ticks))]
            named = {place: short(name, 18) for name, place in shown}
            return cls(False, (0, 0), places, named, (-0.6, len(places) - 0.4))
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        finite = np.sort(numbers[np.isfinite(numbers)])
        above = finite[finite > 0]
        log = bool(
            len(above) > 1
            and finite[0] >= 0
            and above[-1] >= _LOG_FROM_RATIO * above[0]
            and not split_unit(column)[1].startswith("db")
            and (not tested or (len(above) > 2 and np.ptp(np.diff(above)) > 1e-6 * above[-1]))
        )
        scaled = above if log else finite
        low, high = (float(scaled[0]), float(scaled[-1])) if len(scaled) else (0.0, 1.0)
        forth, back = (np.log, np.exp) if log else (float, float)
        extent = forth(high) - forth(low) or abs(low) or 1.0
        others = dict.fromkeys(map(value_text, np.sort(numbers[~np.isin(numbers, scaled)])))
        apart = {
            name: float(back(forth(low) - 0.17 * extent * (len(others) - index)))
            for index, name in enumerate(others)
            if tested
        }
        start = forth(min([low, *apart.values()]))
        limits = float(back(start - 0.07 * extent)), float(back(forth(high) + 0.07 * extent))
        spaced = np.diff([forth(each) for each in scaled]) >= extent / (1.3 * ticks)
        if not (tested and spaced.all()):
            scaled = _round_numbers(low if apart else limits[0], limits[1], log, ticks)
        marks = {float(each): value_text(float(each), 4) for each in scaled}
        return cls(log, (low, high), apart, {p: n for n, p in apart.items()} | marks, limits)

    def place(self, values: "pd.Series[Any]") -> FloatArray:
        if not self.apart:
            return values.to_numpy(dtype=float, na_value=np.nan)
        return np.array([self.apart.get(value_text(each), each) for each in values], dtype=float)

    def along(self, count: int) -> FloatArray:
        return np.asarray((np.geomspace if self.log else np.linspace)(*self.span, count))

    def shifted(self, places: FloatArray, share: float) -> FloatArray:
        """Shift positions by a share of the axis, so that points at one value do not overlap."""
        low, high = self.limits
        return places * (high / low) ** share if self.log else places + (high - low) * share

    @property
    def slanted(self) -> bool:
        """Whether the ticks' labels are too long to stand side by side."""
        return max(map(len, self.ticks.values()), default=0) * len(self.ticks) > 36

    def dress(self, axes: Axes, side: str = "x", slanted: bool = False) -> None:
        if self.log:
            axes.set(**{f"{side}scale": "log"})
            axes.minorticks_off()
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        set_ticks(getattr(axes, f"{side}axis"), self.ticks, **slant)
        axes.set(**{f"{side}lim": self.limits})


def _round_numbers(low: float, high: float, log: bool, count: int) -> FloatArray:
    if log:
        steps = (1.0, 2.0, 5.0) if high / low < 10 ** (count / 3) else (1.0,)
        ticks = np.asarray(LogLocator(subs=steps, numticks=count + 3).tick_values(low, high))
    else:
        ticks = np.round(MaxNLocator(count, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high), 12)
    return np.asarray(ticks[(ticks >= low) & (ticks <= high)])
