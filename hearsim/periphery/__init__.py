"""Listeners and their ears."""

from hearsim.periphery.aim import Aim
from hearsim.periphery.bruce2018 import Bruce2018
from hearsim.periphery.cochlea_package import Cochlea
from hearsim.periphery.gammatone import Gammatone
from hearsim.periphery.implant import Implant
from hearsim.periphery.listener import Listener
from hearsim.periphery.mrcg import Mrcg
from hearsim.periphery.neurogram import Axis, Neurogram, Quantity
from hearsim.periphery.periphery import Cost, Periphery, Request
from hearsim.periphery.waveform import Waveform
from hearsim.periphery.zilany2014 import Zilany2014

__all__ = [
    "Aim",
    "Axis",
    "Bruce2018",
    "Cochlea",
    "Cost",
    "Gammatone",
    "Implant",
    "Listener",
    "Mrcg",
    "Neurogram",
    "Periphery",
    "Quantity",
    "Request",
    "Waveform",
    "Zilany2014",
]
