"""Virtual hearing experiments: one protocol, simulated ears, every trial in a database."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hearsim.base.version import __version__ as __version__

if TYPE_CHECKING:
    from hearsim.base.component import Component, Parameters
    from hearsim.base.errors import InputError, ParameterError
    from hearsim.base.files import FilePath, InputFile
    from hearsim.base.methods import Citation, MethodsContext
    from hearsim.base.seeds import Seed
    from hearsim.base.units import Count, Decibels, Fraction, NonNegative, Number, Positive
    from hearsim.central.pathway import Pathway
    from hearsim.periphery.listener import Listener
    from hearsim.procedures.models.virtual_listener import VirtualListener
    from hearsim.procedures.session import Session
    from hearsim.stimuli.sound import Sound
    from hearsim.store.queries import sql
    from hearsim.study.battery.board import Board
    from hearsim.study.battery.command import battery
    from hearsim.study.fit.command import fit
    from hearsim.study.fit.results import FitResults
    from hearsim.study.results import Results
    from hearsim.study.run.command import run

__all__ = [
    "Board",
    "Citation",
    "Component",
    "Count",
    "Decibels",
    "FilePath",
    "FitResults",
    "Fraction",
    "InputError",
    "InputFile",
    "Listener",
    "MethodsContext",
    "NonNegative",
    "Number",
    "ParameterError",
    "Parameters",
    "Pathway",
    "Positive",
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
    "Board": "hearsim.study.battery.board",
    "Citation": "hearsim.base.methods",
    "Component": "hearsim.base.component",
    "Count": "hearsim.base.units",
    "Decibels": "hearsim.base.units",
    "FilePath": "hearsim.base.files",
    "FitResults": "hearsim.study.fit.results",
    "Fraction": "hearsim.base.units",
    "InputError": "hearsim.base.errors",
    "InputFile": "hearsim.base.files",
    "Listener": "hearsim.periphery.listener",
    "MethodsContext": "hearsim.base.methods",
    "NonNegative": "hearsim.base.units",
    "Number": "hearsim.base.units",
    "ParameterError": "hearsim.base.errors",
    "Parameters": "hearsim.base.component",
    "Pathway": "hearsim.central.pathway",
    "Positive": "hearsim.base.units",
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


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
