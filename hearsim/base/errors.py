"""The errors that are reported to the user as a message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

KeyPath = tuple[str | int, ...]


class HearsimError(Exception):
    """The base class of the errors that hearsim raises on purpose."""

    results: Any = None
    """The results that a run still stored, if only some of its cells or analyses failed."""


class InputError(HearsimError, ValueError):
    """Bad input. The command line prints the message alone and exits with status 2."""


class RunFailed(HearsimError, RuntimeError):
    """A run could not finish through no fault of its input. What it had done is stored."""


class ParameterError(InputError):
    """Bad input in one parameter of a component, which a protocol reports with its line.

    `path` is the parameter's name, or a tuple of names and indices. `reason` says what is wrong.
    """

    def __init__(self, path: KeyPath | str, reason: str) -> None:
        super().__init__(path, reason)
        self.path: KeyPath = (path,) if isinstance(path, str) else path
        self.reason = reason

    def __str__(self) -> str:
        return f"{dotted(self.path)}: {self.reason}" if self.path else self.reason


class Mistakes(InputError):
    """Bad input in several parameters, so that the user can put them all right at once."""

    def __init__(self, found: list[ParameterError] | None = None) -> None:
        self.found = found or []
        super().__init__(self.found)

    def __str__(self) -> str:
        return "\n".join(map(str, self.found))

    def add(self, path: KeyPath, reason: str) -> None:
        self.found.append(ParameterError(path, reason))

    def raise_any(self) -> None:
        if self.found:
            raise self


@contextmanager
def inside(*path: str | int) -> Iterator[None]:
    """Prefix the path of any ParameterError with the place of a nested component in its parent."""
    try:
        yield
    except ParameterError as error:
        raise ParameterError((*path, *error.path), error.reason) from None


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def suggest(name: object, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or else all of them."""
    by_lower_case = {option.lower(): option for option in sorted(valid)}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    if not by_lower_case:
        return "there is none to choose from"
    return f"choose from {', '.join(by_lower_case.values())}"
