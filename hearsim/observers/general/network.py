"""The general observer's network. It compares two groups of responses, cell by cell.

The same weights act on every cell of every map, and cells meet only through their neighbours and
through pooling, so it takes any number of channels and any duration. `xp` is NumPy in use and
PyTorch in training: users need no PyTorch, and what is trained is what runs.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hearsim.base.units import IntArray
from hearsim.observers.general.maps import MAPS, POOLS, Cells, Rows

Weights = Mapping[str, Any]

_UNITS, _POOLED_UNITS, _LAYERS = 24, 8, 2
_CELL_INPUTS, _KERNEL = 6, 5
SHAPES = {
    "kernel": (_KERNEL * _CELL_INPUTS, _UNITS),
    "column": (len(MAPS) + 3, _UNITS),
    "row": (len(POOLS) + 4, _UNITS),
    **{
        f"{name}{layer}": shape
        for layer in range(_LAYERS)
        for name, shape in {
            "cell": (_UNITS, _UNITS),
            "bias": (1, _UNITS),
            "pooled": (_UNITS, _POOLED_UNITS),
            "by_row": (3 * _POOLED_UNITS, _UNITS),
            "by_column": (4 * _POOLED_UNITS, _UNITS),
        }.items()
    },
    "output": (_UNITS, 4),
}
"""Of each array of weights."""

_FOLDS = 4
FEWEST_PAIRS_FOR_UNIT = 2 * _FOLDS
"""With fewer, no pairs can be left out, and new references scatter by more than the unit."""
_PRIOR_RESPONSES = 3
_LEAST_VARIANCE = 0.05
_LEAST_NOISE = 0.1
"""A variance for each cell that stands in where neither sound nor ear has noise."""
_MOST_TRAINED_PAIRS, _MOST_TRAINED_STEPS = 32, 400


class Contrast(NamedTuple):
    """The network's input: how two groups of responses differ in each cell."""

    cells: Cells
    """Row x column x input, for each cell and its four neighbours."""
    columns: Cells
    rows: Cells
    mean: Cells
    sd: Cells
    direction: Cells
    """Near 1 or -1 where the groups surely differ, and near 0 where they may not."""
    map_of_column: IntArray

    def tensors(self, xp: Any) -> "Contrast":
        return Contrast(*map(xp.asarray, self))


def contrast(cued: Cells, uncued: Cells, rows: Rows, widths: Sequence[int]) -> Contrast:
    """Compare the two sides of the practice pairs, or one interval with two or more others.

    Each group is response x row x column.
    """
    paired, count = len(cued) == len(uncued), len(uncued)
    map_of_column = np.repeat(np.arange(len(widths)), widths)
    starts, sizes = np.cumsum([0, *widths[:-1]]), np.array(widths, np.float32)

    def variance_of(group: Cells, usual: Any) -> Cells:
        """The variance, shrunk towards its row's, which is shrunk towards a typical value."""
        scatter, freedom = np.square(group - group.mean(axis=0)).sum(axis=0), len(group) - 1
        along = np.add.reduceat(scatter, starts, axis=1)[:, map_of_column]
        prior = (along + 2 * usual) / (freedom * sizes[map_of_column] + 2)
        shrunk = (scatter + _PRIOR_RESPONSES * prior) / (freedom + _PRIOR_RESPONSES)
        return np.asarray(shrunk + _LEAST_VARIANCE)

    mean, variance = uncued.mean(axis=0), variance_of(uncued, 1)
    cue, sd = cued.mean(axis=0) - mean, np.sqrt(variance)
    if paired:
        of_cued, of_cue = variance_of(cued, variance), variance_of(cued - uncued, 2 * variance)
    else:
        of_cued, of_cue = variance, variance * (1 + 1 / count)
    t = cue / np.sqrt(of_cue / len(cued))
    inputs = np.stack(
        [
            np.arcsinh(cue / sd),
            np.arcsinh(t) / 2,
            np.log(variance) / 2,
            np.log(of_cued / variance),
            np.log(of_cue / variance) / 2,
            np.arcsinh(mean / 4) - 1,
        ],
        axis=-1,
    )
    (below, above), (before, after) = _neighbours(rows.pool), _neighbours(map_of_column)
    around = inputs[below], inputs[above], inputs.take(before, 1), inputs.take(after, 1)

    column = np.arange(len(map_of_column)) - starts[map_of_column]
    is_spectrum = map_of_column >= MAPS.index("synchrony")
    columns = np.column_stack(
        [
            np.eye(len(MAPS))[map_of_column],
            is_spectrum * column / 40,
            is_spectrum / (1 + column),
            np.full(len(column), np.log(np.clip(widths[0], 16, _MOST_TRAINED_STEPS) / 64)),
        ]
    )
    spacing = np.abs(rows.octaves[above] - rows.octaves[below])
    about_all = paired, np.log(min(len(cued) if paired else count, _MOST_TRAINED_PAIRS)) / 2
    about_rows = np.column_stack(
        [
            np.eye(len(POOLS))[rows.pool],
            rows.octaves / 2,
            np.minimum(spacing, 1),
            np.tile(about_all, (len(spacing), 1)),
        ]
    )
    return Contrast(
        np.concatenate([inputs, *around], axis=-1),
        columns.astype(np.float32),
        about_rows.astype(np.float32),
        mean,
        sd,
        t / np.sqrt(t**2 + 4),
        map_of_column,
    )


def _neighbours(groups: IntArray) -> tuple[IntArray, IntArray]:
    """The index before and after each; its own at the edge of its group."""
    index, joined = np.arange(len(groups)), groups[1:] == groups[:-1]
    return index - np.append(False, joined), index + np.append(joined, False)


def _outputs(xp: Any, weights: Weights, given: Contrast) -> Any:
    """Row x column x 4: a cell's gain, a lean on its direction, a gain on any change, oddness."""
    relu = xp.relu if hasattr(xp, "relu") else lambda x: xp.maximum(x, 0)
    maps = np.asarray(given.map_of_column)
    edges = np.searchsorted(maps, np.arange(len(MAPS) + 1)).tolist()
    units = given.cells @ weights["kernel"] + given.columns @ weights["column"]
    units = relu(units + (given.rows @ weights["row"])[:, None])
    for layer in range(_LAYERS):
        pooled = units @ weights[f"pooled{layer}"]
        peaks, means = xp.amax(pooled, 0), pooled.mean(0)
        of_maps = xp.stack(
            [
                xp.concatenate([xp.amax(peaks[start:stop], 0), means[start:stop].mean(0)])
                for start, stop in pairwise(edges)
            ]
        )
        by_column = xp.concatenate([peaks, means, of_maps[given.map_of_column]], 1)
        of_rows = xp.amax(pooled, 1)
        of_all = xp.broadcast_to(xp.amax(of_rows, 0), of_rows.shape)
        by_row = xp.concatenate([of_rows, pooled.mean(1), of_all], 1)
        change = units @ weights[f"cell{layer}"] + by_column @ weights[f"by_column{layer}"]
        row_change = by_row @ weights[f"by_row{layer}"] + weights[f"bias{layer}"]
        units = units + relu(change + row_change[:, None])
    return units @ weights["output"]


class Attention(NamedTuple):
    """The weights by which an interval is scored after practice, each as row x column."""

    mean: Any
    sd: Any
    signed: Any
    """On a cell's departure from the mean, in SDs."""
    unsigned: Any
    """On the size of that departure, for a target that is not the same each time."""
    offset: Any

    def scores(self, xp: Any, cells: Any) -> Any:
        """Score cells that are response x row x column, or the cells of one response."""
        z = (cells - self.mean) / self.sd
        return (self.signed * z + self.unsigned * xp.sqrt(z * z + 4)).sum((-2, -1)) - self.offset


def attention(xp: Any, weights: Weights, given: Contrast, uncued: Any) -> Attention:
    """Return weights for which the practice references score 0 on average, with an SD of 1."""
    outputs = _outputs(xp, weights, given)
    gains = outputs[..., 0], outputs[..., 2] - 3
    top = xp.maximum(gains[0].max(), gains[1].max())
    signed = xp.exp(gains[0] - top) * (given.direction + xp.tanh(outputs[..., 1]) / 2)
    unsigned = xp.exp(gains[1] - top)
    scores = Attention(given.mean, given.sd, signed, unsigned, 0).scores(xp, uncued)
    variance = ((scores - scores.mean()) ** 2).sum() / max(len(scores) - 1, 1)
    least = _LEAST_NOISE * ((signed**2 + unsigned**2) / given.sd**2).sum()
    scale = xp.sqrt(xp.maximum(variance, least))
    return Attention(given.mean, given.sd, signed / scale, unsigned / scale, scores.mean() / scale)


def practised(
    weights: Weights, cued: Cells, uncued: Cells, rows: Rows, widths: Sequence[int]
) -> Attention:
    """Return weights that are scaled for new references.

    New references scatter more than those of practice, since the network favours cells that
    happened to be steady. Cross-validation over the pairs shows by how much.
    """

    def from_pairs(used: Any) -> Attention:
        return attention(
            np, weights, contrast(cued[used], uncued[used], rows, widths), uncued[used]
        )

    whole = from_pairs(slice(None))
    if len(cued) < FEWEST_PAIRS_FOR_UNIT:
        return whole
    folds = np.arange(len(cued)) % _FOLDS == np.arange(_FOLDS)[:, None]
    variances = [from_pairs(~out).scores(np, uncued[out]).var(ddof=1) for out in folds]
    excess = math.sqrt(max(np.mean(variances), 1))
    signed, unsigned, offset = (each / excess for each in whole[2:])
    return whole._replace(signed=signed, unsigned=unsigned, offset=offset)


def oddness(xp: Any, weights: Weights, cells: Cells, rows: Rows, widths: Sequence[int]) -> Any:
    """For each of a trial's intervals, the log odds that it is the odd one, plus a constant."""
    odds = []
    for index in range(len(cells)):
        given = contrast(cells[index : index + 1], np.delete(cells, index, 0), rows, widths)
        each = _outputs(xp, weights, given.tensors(xp))[..., 3]
        odds.append(each.max() + xp.log(xp.exp(each - each.max()).mean()))
    return xp.stack(odds)
