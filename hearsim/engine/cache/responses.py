"""The cache of ears' responses."""

from cachetools import LRUCache

from hearsim.central.pathway import read_only
from hearsim.engine.cache.cache import Cache
from hearsim.engine.cache.response_file import packed, unpacked
from hearsim.periphery.neurogram import Neurogram

_RECENT_BYTES = 64_000_000


class ResponseCache:
    """Keeps responses in the disk cache, and the most recent ones in memory too."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._recent = LRUCache[str, Neurogram](_RECENT_BYTES, lambda each: each.counts.nbytes)

    def get(self, key: str) -> Neurogram | None:
        response = self._recent.get(key)
        if response is None and (arrays := self._cache.get("responses", key)):
            self._remember(key, response := read_only(unpacked(arrays)))
        return response

    def put(self, key: str, response: Neurogram) -> None:
        self._cache.put("responses", key, packed([response]))
        self._remember(key, response)

    def _remember(self, key: str, response: Neurogram) -> None:
        if response.counts.nbytes <= _RECENT_BYTES:
            self._recent[key] = response
