"""Writing an output file completely or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` if the block ends without an error.

    The draft lies in the same folder, so it gets that folder's permissions. On Windows, a file
    that is moved out of a temporary directory stays readable by its owner alone.
    """
    draft = path.with_name(f".hearsim-{uuid4().hex}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
