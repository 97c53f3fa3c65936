"""Content keys: equal meaning gives an equal key, on any machine and in any process."""

import hashlib
import json
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from hearsim.base.code.keys import code_key as code_key


def digest(*parts: Any) -> str:
    """A 128-bit key, in hex, of plain data and of objects that have a `content_key`."""
    return digest_bytes(json.dumps(_canonical(parts)).encode())


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _canonical(value: Any) -> Any:
    if value is None or type(value) in (str, bool, int) or isinstance(value, str):
        return value
    if type(value) is float:  # 30 equals 30.0, and -0.0 equals 0
        return int(value) if value.is_integer() else value
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if key := getattr(value, "content_key", None):  # tested first, as abstract classes are slow
        return {"key": key}
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return _canonical(float(value))
    if isinstance(value, Mapping):
        return {"map": sorted(json.dumps(_canonical(pair)) for pair in value.items())}
    raise TypeError(f"a {type(value).__name__} has no content key")
