"""The installed libraries whose versions can change a result."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

LIBRARIES = {
    "av": "av",
    "cochlea": "cochlea",
    "duckdb": "duckdb",
    "llvmlite": "llvmlite",
    "numba": "numba",
    "numpy": "numpy",
    "phast": "phastc",
    "questplus": "questplus",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "soundfile": "soundfile",
    "soxr": "soxr",
    "statsmodels": "statsmodels",
    "torch": "torch",
}
"""The libraries with which hearsim computes: the name on PyPI for each name in an import."""

NOT_COMPUTING = ("matplotlib", "pydantic")
"""A plugin imports these to draw and to declare its parameters, so they are in no key."""


@cache
def version(distribution: str) -> str | None:
    """The installed version, without a build label such as `+cpu`; None if it is not installed."""
    try:
        return metadata.version(distribution).partition("+")[0]
    except metadata.PackageNotFoundError:
        return None


def installed_versions() -> dict[str, str]:
    """The version of each of hearsim's computing libraries that is installed."""
    return {name: found for name in LIBRARIES.values() if (found := version(name))}


def distributions_of(package: str, folder: Path) -> list[str]:
    """The published distributions that installed a top-level package or module in this folder.

    The list is empty for a user's own code, even if pip installed it from a folder or from Git:
    such code changes without a new version.
    """
    found = list(metadata.distributions(name=package, path=[str(folder)]))
    if not found and any(folder.glob("*.*-info")):
        names = _by_package().get(package, ())
        found = [d for name in names for d in metadata.distributions(name=name, path=[str(folder)])]
    return [each.name for each in found if _is_published(each, folder)]


def _is_published(distribution: metadata.Distribution, folder: Path) -> bool:
    if (distribution.read_text("INSTALLER") or "").strip() == "conda":
        return True  # Conda's packages name the folder in which they were built.
    # A project's own source folder may hold an egg-info, which has no file METADATA.
    is_installed = folder.name.endswith("-packages") or distribution.read_text("METADATA")
    return bool(is_installed) and distribution.read_text("direct_url.json") is None


_by_package = cache(metadata.packages_distributions)


def with_requirements(distribution: str) -> set[str]:
    """A plugin's library and all that it requires, since any of them may do the computing."""
    found, pending = set[str](), [distribution]
    while pending:
        name = re.sub(r"[-_.]+", "-", pending.pop()).lower()
        if name not in found and name not in NOT_COMPUTING and version(name):
            found.add(name)
            if name not in LIBRARIES.values():
                pending += _required_by(name)
    return found


def _required_by(distribution: str) -> Iterator[str]:
    for line in metadata.requires(distribution) or ():
        if "extra" not in line.partition(";")[2]:
            yield re.split(r"[^\w.-]", line)[0]
