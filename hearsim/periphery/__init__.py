"""Listeners and their ears."""

from hearsim.periphery.features.aim import Aim
from hearsim.periphery.features.mrcg import Mrcg
from hearsim.periphery.gammatone.gammatone import Gammatone
from hearsim.periphery.implant.implant import Implant
from hearsim.periphery.listener import Listener
from hearsim.periphery.nerve.bruce2018 import Bruce2018
from hearsim.periphery.nerve.cochlea_package import Cochlea
from hearsim.periphery.nerve.zilany2014 import Zilany2014
from hearsim.periphery.neurogram import Axis, Neurogram, Quantity
from hearsim.periphery.periphery import Cost, Periphery, Request
from hearsim.periphery.resolution import FrequencyResolution, SpreadOfExcitation
from hearsim.periphery.waveform import Waveform

__all__ = [
    "Aim",
    "Axis",
    "Bruce2018",
    "Cochlea",
    "Cost",
    "FrequencyResolution",
    "Gammatone",
    "Implant",
    "Listener",
    "Mrcg",
    "Neurogram",
    "Periphery",
    "Quantity",
    "Request",
    "SpreadOfExcitation",
    "Waveform",
    "Zilany2014",
]
