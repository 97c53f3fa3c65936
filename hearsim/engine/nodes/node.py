"""The base class of nodes, and the context in which they and trials are computed."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from hearsim.base.hashing import code_key, digest
from hearsim.engine.cache.cache import Arrays, Cache
from hearsim.engine.cache.responses import ResponseCache


class Node(ABC):
    """A result that trials depend on, such as what an observer learns in practice.

    It is a pure function of its inputs, and is cached under their key. The scheduler computes each
    node before the work that needs it. A worker that still lacks one computes it for itself.
    """

    title: ClassVar[str]
    """What `hearsim plan` and error messages call it."""
    shelf: ClassVar[str] = "learned"
    """The section of the cache that holds it."""

    @property
    @abstractmethod
    def inputs(self) -> Sequence[Any]:
        """All that the result depends on, besides the code and the nodes that it needs."""

    @property
    def needs(self) -> Sequence["Node"]:
        return ()

    @property
    @abstractmethod
    def cpu_s(self) -> float:
        """About how long `compute` takes."""

    @property
    def size_bytes(self) -> int:
        """About how much of the cache the result takes, if that is worth counting."""
        return 0

    @abstractmethod
    def compute(self, context: "Context") -> Arrays: ...

    @cached_property
    def content_key(self) -> str:
        return digest(self.title, code_key(type(self).__module__), self.inputs, self.needs)


class Context:
    """Gives a task the results of nodes and the responses of ears, from the cache if it can.

    `known` has, by key, the nodes whose result or error came to the worker with its batch.
    """

    def __init__(self, cache: Cache, known: Mapping[str, Arrays | Exception] | None = None) -> None:
        self.cache, self.responses, self._known = cache, ResponseCache(cache), dict(known or {})

    def result(self, node: Node) -> Arrays:
        key = node.content_key
        arrays = self._known.get(key)
        if isinstance(arrays, Exception):
            # A node that failed is not tried again. Each cell that needs it reports its error.
            raise arrays.with_traceback(None)
        if arrays is None and (arrays := self.cache.get(node.shelf, key)) is None:
            self.cache.put(node.shelf, key, arrays := node.compute(self))
        if node.shelf == "learned":  # Training examples are read once, and are too many to hold.
            self._known[key] = arrays
        return arrays


def uncached(wanted: Sequence[Node], cache: Cache | None) -> list[Node]:
    """The wanted nodes and all that they need, unless cached. Each comes after its needs."""
    depths: dict[str, int] = {}
    found: dict[int, list[Node]] = defaultdict(list)

    def depth(node: Node) -> int:
        key = node.content_key
        if key not in depths:
            depths[key] = 0
            if not (cache and cache.has(node.shelf, key)):
                depths[key] = 1 + max(map(depth, node.needs), default=0)
                found[depths[key]].append(node)
        return depths[key]

    for node in wanted:
        depth(node)
    return [node for level in sorted(found) for node in found[level]]
