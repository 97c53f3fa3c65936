"""A plugin with the general observer's maps and no network, to show what training adds."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from hearsim.base.seeds import Seed
from hearsim.observers import General, Memory
from hearsim.observers.general.maps import stacked
from hearsim.observers.observer import Practice
from hearsim.periphery import Neurogram


class Distance(General):
    """Squared distances between maps. With practice, the interval that is nearest to the mean
    target and farthest from the mean reference wins; without, that farthest from the others."""

    kind: Literal["distance"] = "distance"  # type: ignore[assignment]

    def learn(self, practice: Practice) -> Memory:
        cells, _ = stacked([self._maps(each) for n in range(self.pairs) for each in practice(n)])
        target, reference = cells[::2], cells[1::2]
        return {"weights": np.mean(target - reference, axis=0) / (reference.var(axis=0) + 0.25)}

    def evidence(self, responses: Sequence[Neurogram], memory: Memory, seed: Seed) -> list[float]:
        cells, _ = stacked([self._maps(response) for response in responses])
        terms = cells * memory["weights"] if self.pairs else np.square(cells - cells.mean(axis=0))
        return list(map(float, terms.sum(axis=(1, 2))))
