"""Breiman's random forest."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearsim.base.methods import Citation, MethodsContext, counted
from hearsim.base.units import Count, FloatArray, IntArray
from hearsim.observers.classifiers.classifier import Classifier, Price, Rows
from hearsim.observers.observer import Memory

_BREIMAN = Citation("Breiman, L.", 2001, "Random forests", "Machine Learning 45, 5-32")

_LEAF = -1


class BaggedTrees(Classifier):
    """Decision trees, each grown on a bootstrap sample by Gini's criterion: a random forest.

    A class scores the logarithm of its share of the votes, with half a vote added to each. Votes
    are divided by the class's number of inputs, so that a large class has no advantage.
    """

    reads_internal_noise = False

    kind: Literal["bagged_trees"] = "bagged_trees"
    trees: Annotated[Count, Field(le=10_000)] = 30
    """The number of trees."""
    max_splits: Annotated[Count, Field(le=10**9)] | None = None
    """The most branch points in a tree; if not given, it grows until its leaves are pure."""
    values_per_split: Count | None = None
    """How many of an input's values are drawn as candidates for each split, all at most; if not
    given, the square root of their number, rounded up."""

    def _candidates(self, values: int) -> int:
        return min(self.values_per_split or math.ceil(math.sqrt(values)), values)

    def fit(self, rows: Rows, labels: IntArray, random_state: int) -> Memory:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.trees,
            max_features=self._candidates(rows.shape[1]),
            max_leaf_nodes=self.max_splits and min(self.max_splits, len(rows)) + 1,
            random_state=random_state,
        )
        # A split reads down one column, which is faster when columns are contiguous.
        trees = [each.tree_ for each in forest.fit(np.asfortranarray(rows), labels).estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children = [np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees]
        # Weighting the inputs instead would change little, since leaves are pure at any weights.
        class_rows = np.bincount(labels)
        weights = class_rows.max() / class_rows
        return {
            "roots": roots,
            "children": np.concatenate(
                [
                    np.where(nodes == _LEAF, _LEAF, nodes + root)
                    for nodes, root in zip(children, roots, strict=True)
                ]
            ),
            "tested": np.concatenate([tree.feature for tree in trees]),
            "thresholds": np.concatenate([tree.threshold for tree in trees]),
            "shares": np.concatenate([tree.value[:, 0] for tree in trees]) * weights,
        }

    def predict(self, rows: Rows, memory: Memory) -> FloatArray:
        children, trees = memory["children"], len(memory["roots"])
        nodes = np.repeat(memory["roots"], len(rows))
        moving = np.arange(len(nodes))
        while len(moving := moving[children[nodes[moving], 0] != _LEAF]):
            at = nodes[moving]
            above = rows[moving % len(rows), memory["tested"][at]] > memory["thresholds"][at]
            nodes[moving] = children[at, above.astype(np.intp)]
        votes = memory["shares"][nodes].reshape(trees, len(rows), -1).sum(axis=0)
        votes = votes * (trees / votes.sum(axis=1, keepdims=True)) + 0.5
        return np.asarray(np.log(votes / votes.sum(axis=1, keepdims=True)))

    def price(self, class_rows: FloatArray, values: int) -> Price:
        rows = float(class_rows.sum())
        nodes = min(0.7 * rows, 2 * (self.max_splits or rows) + 1)
        sorting = rows * math.log2(rows + 1) * math.log2(nodes + 1) * self._candidates(values)
        node_bytes = 96 + 16 * len(class_rows)
        return Price(self.trees * (1e-3 + 5e-9 * sorting), self.trees * nodes * node_bytes)

    def methods_text(self, context: MethodsContext) -> str:
        size = (
            f"to at most {counted(self.max_splits, 'split')}"
            if self.max_splits
            else "until its leaves were pure"
        )
        drawn = (
            f"up to {self.values_per_split}"
            if self.values_per_split
            else "the square root of the number"
        )
        return (
            f"a random forest {context.cite(_BREIMAN)} of {counted(self.trees, 'tree')}, each "
            f"grown on a bootstrap sample {size}, with {drawn} of input values as random "
            "candidates for each split, and with votes weighted so that all classes had equal "
            "prior probability"
        )
