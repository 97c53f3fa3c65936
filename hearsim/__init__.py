"""Virtual hearing experiments: one protocol, simulated ears, every trial in a database."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hearsim.base.version import __version__ as __version__

if TYPE_CHECKING:
    from hearsim.base.errors import InputError, ParameterError
    from hearsim.base.files import FilePath
    from hearsim.base.methods import Citation, MethodsContext
    from hearsim.base.seeds import Seed
    from hearsim.central.pathway import Pathway
    from hearsim.periphery.listener import Listener
    from hearsim.procedures.models.virtual_listener import VirtualListener
    from hearsim.procedures.session import Session
    from hearsim.stimuli.sound import Sound
    from hearsim.store.queries import sql
    from hearsim.study.battery.command import battery
    from hearsim.study.fit.command import fit
    from hearsim.study.results import Results
    from hearsim.study.run.command import run

__all__ = [
    "Citation",
    "FilePath",
    "InputError",
    "Listener",
    "MethodsContext",
    "ParameterError",
    "Pathway",
    "Results",
    "Seed",
    "Session",
    "Sound",
    "VirtualListener",
    "battery",
    "fit",
    "run",
    "sql",
]

# Imported on first use, so that `import hearsim` and `hearsim --help` load no heavy library.
_HOMES = {
    "Citation": "hearsim.base.methods",
    "FilePath": "hearsim.base.files",
    "InputError": "hearsim.base.errors",
    "Listener": "hearsim.periphery.listener",
    "MethodsContext": "hearsim.base.methods",
    "ParameterError": "hearsim.base.errors",
    "Pathway": "hearsim.central.pathway",
    "Results": "hearsim.study.results",
    "Seed": "hearsim.base.seeds",
    "Session": "hearsim.procedures.session",
    "Sound": "hearsim.stimuli.sound",
    "VirtualListener": "hearsim.procedures.models.virtual_listener",
    "battery": "hearsim.study.battery.command",
    "fit": "hearsim.study.fit.command",
    "run": "hearsim.study.run.command",
    "sql": "hearsim.store.queries",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hearsim' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
