"""The style and panel layout that all figures share, and their encoding as files."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hearsim.report.labels import short

Panel = TypeVar("Panel")
Style = dict[str, Any]

PANELS_PER_FIGURE = 12
_CHARACTER_IN = 0.068
_LINE_IN = 0.15
_LEGEND_ROW_IN = 0.165
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label with dollar signs is text
    "text.usetex": False,
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,  # A fixed position saves Matplotlib from checking for overlaps.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "svg.fonttype": "none",  # text stays editable, and a browser finds fonts for any script
    "svg.hashsalt": "hearsim",
    "pdf.fonttype": 42,  # journals refuse type 3
}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Sheet(Figure):
    """A figure that keeps its style when saved, and that a notebook shows without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        return encoded(self, "png")


class Picture(NamedTuple):
    """A figure that is not drawn until it is wanted."""

    name: str
    caption: str
    drawing: Callable[[], Figure]

    def draw(self) -> Figure:
        with _styled():
            return self.drawing()


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def encoded(figure: Figure, format: str) -> bytes:
    figure.savefig(file := io.BytesIO(), format=format, dpi=130, metadata=_UNDATED.get(format))
    return file.getvalue()


def paged(
    name: str,
    caption: str,
    panels: Sequence[Panel],
    drawing: Callable[[Sequence[Panel]], Figure],
    each: int = PANELS_PER_FIGURE,
) -> list[Picture]:
    """Spread panels over as many figures as they need, named `name`, `name-2` and so on."""
    return [
        Picture(
            f"{name}-{start // each + 1}" if start else name,
            "Continued from the figure above." if start else caption,
            partial(drawing, panels[start : start + each]),
        )
        for start in range(0, len(panels), each)
    ]


class Grid:
    """A grid of panels at computed positions, which takes a third of the time of Matplotlib's
    layouts."""

    def __init__(
        self,
        titles: Sequence[str],
        size_in: tuple[float, float],
        across: int,
        *,
        x_label: str = "",
        y_label: str = "",
        legend: Sequence[tuple[str, Style]] = (),
        legend_title: str = "",
        left_in: float = 0.75,
        below_in: float = 0.55,
    ) -> None:
        width, height = size_in
        across = min(across, len(titles))
        down, gap = math.ceil(len(titles) / across), 0.25
        letters = int((width + gap / 2) / _CHARACTER_IN)
        lines = [textwrap.wrap(short(title, 3 * letters - 12), letters) for title in titles]
        above = [
            0.17 + _LINE_IN * max(map(len, lines[start : start + across]))
            for start in range(0, len(titles), across)
        ]
        labels = [short(label, 30) for label, _ in legend]
        legend_title = short(legend_title, 32)
        longest = max(len(legend_title) - 4, *map(len, labels)) if labels else 0
        right = left_in + across * (width + gap)
        total_width = right + (0.6 + _CHARACTER_IN * longest) * bool(labels)
        total_height = max(
            sum(above) + down * height + below_in, 0.6 + _LEGEND_ROW_IN * len(labels)
        )
        self.figure = Sheet(figsize=(total_width, total_height))
        self.axes: list[Axes] = []
        for index, title in enumerate(lines):
            row, column = divmod(index, across)
            x = left_in + column * (width + gap)
            y = total_height - sum(above[: row + 1]) - (row + 1) * height
            axes = self.figure.add_axes(
                (x / total_width, y / total_height, width / total_width, height / total_height)
            )
            axes.set_title("\n".join(title), pad=4)
            if is_lowest := index + across >= len(titles):
                axes.set_xlabel(short(x_label, letters))
            if not column:
                axes.set_ylabel(short(y_label, int((height + 0.4) / _CHARACTER_IN)))
            axes.tick_params(labelbottom=is_lowest, labelleft=not column)
            # Fixed positions save Matplotlib a second pass over the tick labels.
            axes.xaxis.set_label_coords(0.5, -(below_in - 0.24) / height)
            axes.yaxis.set_label_coords(-(left_in - 0.24) / width, 0.5)
            self.axes.append(axes)
        if labels:
            key = self.figure.legend(
                [Line2D([], [], **style) for _, style in legend],
                [" "] * len(labels),  # Matplotlib 3.9 drops a label that starts with _
                title=legend_title,
                loc="upper left",
                bbox_to_anchor=((right - 0.15) / total_width, 1 - 0.1 / total_height),
                frameon=False,
                alignment="left",
                labelspacing=0.3,
            )
            for text, label in zip(key.get_texts(), labels, strict=True):
                text.set_text(label)


def roomy(panels: int) -> tuple[tuple[float, float], int]:
    """Return the panel size and number of columns for a figure about as wide as a page."""
    if panels <= 2 or panels == 4:
        return (3.5, 2.5), 2
    return ((2.45, 1.9), 3) if panels <= 9 else ((1.9, 1.6), 4)


def set_ticks(axis: Any, ticks: Mapping[float, str], **style: Any) -> None:
    axis.set_ticks(list(ticks), list(ticks.values()), parse_math=False, **style)
