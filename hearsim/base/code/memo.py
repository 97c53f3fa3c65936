"""Small facts about installed code, kept on disk because finding them would slow each start."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from hearsim.base.drafts import replacing


def remembered(name: str, stamp: str, compute: Callable[[], Any]) -> Any:
    """The result of `compute`, which must be plain data, as JSON gives it back.

    A stored result is used only if it has the same `stamp`, which has to cover all its inputs.
    """
    path = _folder() / f"{name}.json"
    with suppress(OSError, ValueError, TypeError):
        stored_stamp, value = json.loads(path.read_bytes())
        if stored_stamp == stamp:
            return value
    value = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(json.dumps([stamp, value]), encoding="ascii")
    return value


@cache
def _folder() -> Path:
    beside = Path(__file__).with_name("__pycache__")
    if os.access(beside if beside.exists() else beside.parent, os.W_OK):
        return beside
    return platformdirs.user_cache_path("hearsim") / "memo"
