"""The protocols that ship with hearsim."""

from pathlib import Path

from hearsim.base.errors import InputError, suggest

_PACKAGE = Path(__file__).parents[1]
_PARTS = "parts"
"""The folder of partial files, which protocols extend and which cannot run alone."""


def bundled() -> dict[str, Path]:
    """Return the bundled protocols by name. They are inside the package in a wheel, or else beside
    it."""
    folder = _PACKAGE / "specs" if (_PACKAGE / "specs").is_dir() else _PACKAGE.parent / "specs"
    paths = sorted(folder.rglob("*.yaml"))
    return {path.stem: path for path in paths if path.parent.name != _PARTS}


def battery_tasks() -> dict[str, Path]:
    """Return the battery's protocols by name, without the prefix `battery-`."""
    tasks = {name: path for name, path in bundled().items() if path.parent.name == "battery"}
    return {name.removeprefix("battery-"): path for name, path in tasks.items()}


def summary(path: Path) -> str:
    """A bundled protocol's first line is a comment that says what it is."""
    return path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def copy_here(name: str) -> Path:
    protocols, name = bundled(), name.removesuffix(".yaml")
    if name not in protocols:
        raise InputError(f"no bundled protocol is named '{name}'; {suggest(name, protocols)}")
    copy = Path(protocols[name].name)
    if copy.exists():
        raise InputError(f"{copy} is here already; rename or remove it first")
    from hearsim.study.flattening import as_one_file  # Listing the protocols needs no YAML reader.

    copy.write_text(as_one_file(protocols[name]), encoding="utf-8")
    return copy
